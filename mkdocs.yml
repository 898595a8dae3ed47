site_name: evomed
site_description: Evolves readable classifiers for medical diagnosis
strict: true
# The built pages open from a folder, with no server.
use_directory_urls: false
exclude_docs: "*.py\n__pycache__/"
hooks: [docs/generate.py]
watch: [README.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  # It would fetch a script. Pygments colours the code instead.
  highlightjs: false
  navigation_depth: 3
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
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
  - Overview: index.md
  - Installing: installing.md
  - Getting started: getting-started.md
  - Methods:
      - choosing.md
      - methods/formula.md
      - methods/outcomes.md
      - methods/points.md
      - methods/offspring-selection.md
      - methods/self-configuring.md
      - methods/networks.md
      - methods/ensembles.md
      - methods/kernels.md
      - methods/genetic-svm.md
  - Data and results:
      - tables.md
      - scoring.md
      - privacy.md
      - images.md
      - evaluating.md
      - updating.md
      - exports.md
  - Algorithms:
      - composing.md
      - formulas.md
      - from-deap.md
      - studies.md
      - recipes.md
      - writing-a-plugin.md
  - Long runs:
      - checkpoints.md
      - clusters.md
  - Reference:
      - commands.md
      - api/evomed_learn.md
      - api/evomed_plugins.md
      - api/evomed.md
      - hooks.md
      - formats.md
      - architecture.md
  - Benchmarks:
      - The papers: papers.md
      - Scaling: benchmarks/scaling.md
      - Risk formula: benchmarks/formula.md
      - Point scores: benchmarks/points.md
      - Other outcomes: benchmarks/outcomes.md
      - Offspring selection: benchmarks/offspring-selection.md
      - Self-configuring GP: benchmarks/self-configuring.md
      - Networks and ensembles: benchmarks/networks-and-ensembles.md
      - SVMs: benchmarks/svm.md
      - Framework: benchmarks/framework.md
      - Clusters: benchmarks/clusters.md
      - Tables: benchmarks/tables.md
      - Coverage of intervals: benchmarks/intervals.md
      - Evaluation and checkpoints: benchmarks/overheads.md
