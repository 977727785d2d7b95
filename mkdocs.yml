site_name: slashclust
site_description: Fast clustering of high-dimensional data, with nothing to tune
use_directory_urls: false # so that site/index.html works without a server

nav:
  - First result:
      - index.md
      - command.md
      - tables.md
  - Understand it:
      - report.md
      - coordinates.md
  - Steer it:
      - steering.md
      - duplicates.md
  - Use it on new rows:
      - models.md
      - integrations.md
  - Scale it:
      - dask.md
      - limits.md
      - benchmarks.md
  - Methods:
      - autocluster.md
      - slash.md
      - snn.md
      - neighbors.md
      - parts.md
  - Reference:
      - api.md
      - format.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
