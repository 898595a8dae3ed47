# Zensical reads this file. `make docs` runs it, after docs/generate.py.
site_name: evomed
site_description: Evolves readable classifiers for medical diagnosis
docs_dir: build/manual
strict: true

theme:
  # The site opens from a folder, and asks no other host for a font or a script.
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  icon: { logo: lucide/dna }
extra:
  polyfills: [iframe-worker.js]
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [core, plugins]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            docstring_section_style: list
            extensions: [docs/generate.py]
            filters: ["!^_", "!^evomed_"]
            merge_init_into_class: true
            separate_signature: true
            line_length: 100
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Overview:
      - index.md
      - installing.md
  - Cohorts:
      - getting-started.md
      - tables.md
      - images.md
      - evaluating.md
      - scoring.md
      - exports.md
      - updating.md
      - privacy.md
  - Methods:
      - choosing.md
      - methods/formula.md
      - methods/survival.md
      - methods/regression.md
      - methods/points.md
      - methods/offspring-selection.md
      - methods/self-configuring.md
      - methods/equations.md
      - methods/networks.md
      - methods/ensembles.md
      - methods/kernels.md
      - methods/genetic-svm.md
  - Algorithms:
      - first-algorithm.md
      - composing.md
      - formulas.md
      - from-deap.md
      - studies.md
      - recipes.md
      - checkpoints.md
      - clusters.md
      - writing-a-plugin.md
      - hooks.md
  - Reference:
      - commands.md
      - api/evomed_learn.md
      - api/evomed_plugins.md
      - api/evomed.md
      - formats.md
      - architecture.md
  - Benchmarks:
      - benchmarks/models.md
      - benchmarks/regression.md
      - benchmarks/resources.md
      - benchmarks/framework.md
      - benchmarks/engine.md
      - benchmarks/offspring-selection.md
      - papers.md
