// Draws each replay from its data-replay attribute. Text goes in only through textContent.
for (const replay of document.querySelectorAll(".replay")) {
  const { frames, notes, shadings } = JSON.parse(replay.dataset.replay);
  const [button, slider, note, map] = ["button", "input", "output", ".map"].map((name) =>
    replay.querySelector(name),
  );
  let timer = null;

  function draw() {
    const moment = Number(slider.value);
    const rows = frames[moment].split("\n").map((line) => [...line]);
    const shade = new Map((shadings[moment] ?? []).map(([r, c, share]) => [`${r} ${c}`, share]));
    const widest = Math.max(rows.length, ...rows.map((row) => row.length));
    map.style.setProperty("--cell", `${Math.max(Math.min(Math.floor(440 / widest), 40), 6)}px`);
    note.textContent = notes[moment];
    map.replaceChildren(
      ...rows.map((marks, r) => {
        const row = document.createElement("div");
        row.className = "row";
        marks.forEach((mark, c) => {
          const cell = row.appendChild(document.createElement("span"));
          const share = shade.get(`${r} ${c}`);
          cell.textContent = mark;
          cell.className = { "#": "wall", "@": "agent" }[mark] ?? "";
          if (share) {
            cell.style.background = `rgba(255, 140, 0, ${0.85 * Math.sqrt(Math.min(share, 1))})`;
            cell.title = `${(100 * share).toFixed(1)}%`;
          }
        });
        return row;
      }),
    );
  }

  function step() {
    slider.value = (Number(slider.value) + 1) % frames.length;
    draw();
  }

  slider.addEventListener("input", draw);
  button.addEventListener("click", () => {
    timer = timer ? clearInterval(timer) : setInterval(step, 250);
    button.textContent = timer ? "Pause" : "Play";
  });
  draw();
}
