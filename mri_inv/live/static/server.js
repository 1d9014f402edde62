export const GONE = "The server is not answering; start `mri-inv live` again on the same port.";

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
