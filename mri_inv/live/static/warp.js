// Two takes in step, by dynamic time warping of their phones' traits.

const STRETCH_COST = 0.25; // keeps the pace even where the phones do not tell
const EASING_ROWS = 2;

/** From a time in the take `lead` to the matching time in `other`. */
export function warp(lead, other) {
  const rate = lead.run.phoneRate;
  const [own, theirs] = [lead, other].map((take) => take.span.map((time) => Math.min(Math.round(time * rate), take.phones.length - 1)));
  const rows = (take, [first, last]) => {
    const size = take.traits.length / take.phones.length;
    return Array.from({ length: last - first + 1 }, (_, i) => take.traits.subarray((first + i) * size, (first + i + 1) * size));
  };
  const matches = eased(match(rows(lead, own), rows(other, theirs)));
  return (time) => {
    const row = time * rate - own[0];
    const inside = Math.min(Math.max(row, 0), matches.length - 1);
    const [below, above] = [matches[Math.floor(inside)], matches[Math.ceil(inside)]];
    return (theirs[0] + below + (inside % 1) * (above - below) + row - inside) / rate;
  };
}

/** For each row of `a`, the mean of the rows of `b` that the cheapest path pairs it with. */
function match(a, b) {
  const steps = new Uint8Array(a.length * b.length); // bit 1: back in a; bit 2: back in b
  let before = new Float32Array(b.length + 1).fill(Infinity, 1);
  for (let i = 0; i < a.length; i++) {
    const totals = new Float32Array(b.length + 1).fill(Infinity);
    for (let j = 0; j < b.length; j++) {
      let distance = 0;
      for (let k = 0; k < a[i].length; k++) distance += Math.abs(a[i][k] - b[j][k]);
      const both = before[j] + distance, down = before[j + 1] + STRETCH_COST, along = totals[j] + STRETCH_COST;
      const least = Math.min(both, down, along);
      steps[i * b.length + j] = least === both ? 3 : least === down ? 1 : 2;
      totals[j + 1] = least + distance;
    }
    before = totals;
  }
  const paired = a.map(() => []);
  for (let i = a.length - 1, j = b.length - 1; i >= 0; ) {
    paired[i].push(j);
    const step = steps[i * b.length + j];
    [i, j] = [i - (step & 1), j - (step >> 1)];
  }
  return paired.map(mean);
}

function eased(rows) {
  return rows.map((_, i) => {
    const reach = Math.min(EASING_ROWS, i, rows.length - 1 - i);
    return mean(rows.slice(i - reach, i + reach + 1));
  });
}

function mean(values) {
  return values.reduce((sum, each) => sum + each, 0) / values.length;
}
