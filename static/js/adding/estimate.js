// Words for the size of an upload, and for its time left at the speed measured so far.

const SECONDS_TO_MEASURE = 3;

function size(bytes) {
  return bytes < 2 ** 30 ? `${Math.ceil(bytes / 2 ** 20)} MB` : `${(bytes / 2 ** 30).toFixed(1)} GB`;
}

function duration(seconds) {
  if (seconds < 90) return "a minute or less";
  if (seconds < 5400) return `about ${Math.round(seconds / 60)} minutes`;
  return `about ${(seconds / 3600).toFixed(1)} hours`;
}

export function whatIsLeft(sent, all, seconds) {
  const total = `${size(all)} in all`;
  if (seconds < SECONDS_TO_MEASURE || !sent) return total;
  return `${total}, ${duration((seconds * (all - sent)) / sent)} to go`;
}
