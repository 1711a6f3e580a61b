# Python, R and everything that the tests and benchmarks need. From the repository's root:
#   conda env create -f environment.yml && conda activate survbag
name: survbag
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - rpy2>=3.6
  - r-base=4.5
  # The censoring models
  - r-polspline
  - r-survival
  # The R package and its checks
  - r-reticulate
  - r-testthat
  - r-jsonlite
  - r-pec
  - r-riskregression
  - r-broom
  - r-haven
  - r-superlearner
  - r-knitr
  - r-rmarkdown
  - r-remotes
  - qpdf
  # The benchmarks' peers
  - r-grf
  - r-mgcv
  - r-randomforestsrc
  - r-ranger
  # The vignettes, as notebooks
  - ipykernel
  - jupytext
  - nbclient
  - pip
  - pip:
      - -e .[test]
