site_name: Pumpkit
site_url: https://pumpkit.example/en/stable/
copyright: Footer of the theme
markdown_extensions:
  - admonition
  - def_list
  - footnotes
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.tabbed: { alternate_style: true }
  - toc: { permalink: true }
