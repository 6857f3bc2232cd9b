project = "Pumpkit"
release = "2.1.0"
project_copyright = "Footer of the theme"
extensions = ["sphinx_design"]
