// Unsaved edits are kept in the browser, so that they outlast a reload or a closed tab.
//
// Each tab stores its own, under a key whose lock it holds while it lives. Storage belongs to one
// port, but cookies do not: so a cookie tells pages on other ports that marks wait here.

const PREFIX = "mri-inv-unsaved-";
const YEAR_SECONDS = 365 * 24 * 3600;

const own = PREFIX + crypto.randomUUID();
await new Promise((held) => navigator.locks.request(own, () => new Promise(() => held())).catch(held));

// A browser may forbid storage, or have it full. The page then still warns before it is closed.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

const storedKeys = () => withStorage(Object.keys)?.filter((key) => key.startsWith(PREFIX)) ?? [];

export function keep(edits) {
  withStorage((storage) => (edits.length ? storage.setItem(own, JSON.stringify(edits)) : storage.removeItem(own)));
  document.cookie = `${PREFIX}${location.port}=1; max-age=${storedKeys().length ? YEAR_SECONDS : 0}; samesite=strict`;
}

// Calls `adopt` with the edits of each tab that is gone, now or later. It must `keep` them.
export function adoptLeftovers(adopt) {
  const watched = new Set([own]);
  const take = (key) => {
    const edits = JSON.parse(localStorage.getItem(key));
    if (edits) adopt(edits);
    localStorage.removeItem(key);
  };
  const watch = () => {
    for (const key of storedKeys().filter((each) => !watched.has(each))) {
      watched.add(key);
      navigator.locks.request(key, () => take(key));
    }
  };
  addEventListener("storage", watch);
  watch();
}

function otherPorts() {
  const ports = [...document.cookie.matchAll(new RegExp(`${PREFIX}(\\d+)=`, "g"))].map(([, port]) => port);
  return ports.filter((port) => port !== location.port);
}

// Those that came later belong to a page that is in use.
const waitingAtStart = otherPorts();
export const portsWithUnsavedMarks = () => otherPorts().filter((port) => waitingAtStart.includes(port));
