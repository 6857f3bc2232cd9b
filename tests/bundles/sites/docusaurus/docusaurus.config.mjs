export default {
  title: "Pumpkit",
  url: "https://pumpkit.example",
  baseUrl: "/manual/",
  presets: [["classic", { docs: { routeBasePath: "/" }, blog: false }]],
  themeConfig: { navbar: { title: "Pumpkit" }, footer: { copyright: "Footer of the theme" } },
};
