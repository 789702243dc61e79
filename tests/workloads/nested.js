// Spends its time in leaf(), called by inner(), called by outer().
let sink = 0;
function leaf() {
  for (let i = 0; i < 1e6; i++) sink = (Math.imul(sink, 31) + i) & 0xffffff;
}
function inner() { leaf(); sink++; }
function outer() { inner(); sink++; }
for (let i = 0; i < 150; i++) outer();
