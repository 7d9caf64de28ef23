// Gives each of thousands of members a cell in the picture. It draws nothing.

// In CSS pixels. Below the smallest cell, shapes could not be told apart, so the picture scrolls.
const [LARGEST_CELL, SMALLEST_CELL] = [28, 5];
const WANTED_HEIGHT = 280;
// Room for a flag on the edge.
const MARGIN = 8;
const TITLE_HEIGHT = 24;

// The members that pass a test, each with the centre of its cell.
export function locate({ cell, columns, margin, bands }, test) {
  const found = [];
  for (const { members, top } of bands) {
    members.forEach((member, i) => {
      if (test(member)) found.push({ member, x: margin + ((i % columns) + 0.5) * cell, y: top + (Math.floor(i / columns) + 0.5) * cell });
    });
  }
  return found;
}

// Picks the largest cell at which the groups, each a band, fit the wanted height.
export function arrange(groups, width, scale) {
  const margin = Math.round(MARGIN * scale);
  for (let cell = Math.round(LARGEST_CELL * scale); ; cell--) {
    const columns = Math.max(1, Math.floor((width - 2 * margin) / cell));
    let height = groups[0]?.title ? 0 : margin;
    const bands = groups.map((group) => {
      const top = height + (group.title ? Math.round(TITLE_HEIGHT * scale) : 0);
      height = top + Math.ceil(group.members.length / columns) * cell;
      return { ...group, top };
    });
    if (height <= WANTED_HEIGHT * scale || cell <= SMALLEST_CELL * scale) return { cell, columns, margin, bands, height: height + margin };
  }
}

// The stretches of a row whose members look alike.
export function runs(members, columns, matches) {
  const found = [];
  members.forEach((member, start) => {
    const [last, matched] = [found.at(-1), matches(member)];
    if (start % columns > 0 && last.state === member.state && last.matched === matched) last.length++;
    else found.push({ start, length: 1, state: member.state, matched });
  });
  return found;
}
