// Turns a drop or a choice into items: {file, name, inFolder}, or {name} if it cannot be opened.

export function chosen(files) {
  return named([...files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
}

export async function dropped(transfer) {
  // The browser empties the transfer once the event is over, so it is read before any wait.
  const roots = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const items = [];
  for (const { entry, file } of roots) {
    if (entry?.isDirectory) await walk(entry, items);
    else if (file) items.push({ file, name: file.name });
  }
  return named(items);
}

async function walk(entry, items) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) {
      items.push({ name, file: await new Promise((...ends) => entry.file(...ends)) });
      return;
    }
    const reader = entry.createReader();
    // A reader gives a folder a part at a time.
    for (let part; (part = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
      for (const child of part) await walk(child, items);
    }
  } catch {
    items.push({ name });
  }
}

// One folder's own name is left out, as import_images leaves it out.
function named(items) {
  const top = `${items[0]?.name.split("/")[0]}/`;
  const start = items.every(({ name }) => name.startsWith(top)) ? top.length : 0;
  return items
    .map((item) => ({ ...item, name: item.name.slice(start), inFolder: item.name.includes("/") }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
