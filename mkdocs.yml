site_name: survbag
site_description: Survival prediction with bagged D/S/A regression and Bayesian-bootstrap trees
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true }
extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-mml-chtml.js
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
nav:
  - index.md
  - Vignettes:
      - vignettes/getting_started.md
      - vignettes/external_validation.md
      - vignettes/outcomes.md
      - vignettes/dlbcl.md
      - vignettes/simulations.md
      - vignettes/refitting.md
      - vignettes/small_samples.md
      - vignettes/r_and_python.md
  - Guide:
      - data.md
      - outcomes.md
      - hazard.md
      - dsa.md
      - trees.md
      - baselines.md
      - stack.md
      - censoring.md
      - validation.md
      - instability.md
      - explaining.md
      - saving.md
      - parallel.md
      - r.md
      - from_dsa.md
  - Methods:
      - dsa_method.md
      - trees_method.md
      - cox_method.md
      - censoring_method.md
      - metrics.md
  - Evidence:
      - agreement.md
      - results/speed.md
      - results/truth.md
      - results/accuracy.md
      - results/causes.md
      - results/small_samples.md
      - results/coverage.md
      - results/validation_coverage.md
      - results/shortlist.md
      - results/cox_penalty.md
  - api.md
  - contributing.md
