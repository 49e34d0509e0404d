// Trials that are not sent yet, by their address. They are in localStorage, which outlives the tab.

const study = location.pathname.match(/^\/study\/[^/]+\//)[0];
const current = document.querySelector("#trial")?.getAttribute("action");

export const load = () => JSON.parse(localStorage.getItem(current));
export const save = (trial) => localStorage.setItem(current, JSON.stringify(trial));
export const forget = () => localStorage.removeItem(current);

// The study's other trials are stored by now, or are of someone who has left or withdrawn.
for (const key of Object.keys(localStorage)) {
  if (key.startsWith(study) && key !== current) localStorage.removeItem(key);
}
