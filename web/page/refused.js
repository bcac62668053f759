// Leads from a bookmark with an old secret to the same view under the present one.

const latest = localStorage.getItem("path");
const link = document.querySelector("a");
if (link && latest && latest !== location.pathname) {
  link.href = latest + location.hash;
  link.hidden = false;
}
