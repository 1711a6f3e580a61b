# Starting Python. This package carries the Python source that it was built with, so the two
# halves cannot differ; reticulate supplies only Python itself and the libraries.

session <- new.env()

.onLoad <- function(libname, pkgname) {
  reticulate::py_require(requirements(), python_version = project_field("requires-python"))
}

project_field <- function(name) {
  file <- system.file("python", "bundled", "pyproject.toml", package = "survbag", mustWork = TRUE)
  text <- paste(readLines(file), collapse = "\n")
  field <- regmatches(text, regexpr(paste0("\n", name, ' = (\\[[^]]*|"[^"]*")'), text))
  if (!length(field)) {
    stop("survbag lacks its Python source. Install it again, with build = FALSE.", call. = FALSE)
  }
  gsub('"', "", regmatches(field, gregexpr('"[^"]*"', field))[[1L]])
}

requirements <- function() project_field("dependencies")

# A module of inst/python/survbag_r.
python <- function(module) {
  if (is.null(session$modules)) session$modules <- start_python()
  session$modules[[module]]
}

start_python <- function() {
  import <- function(name) {
    folder <- system.file("python", package = "survbag")
    reticulate::import_from_path(paste0("survbag_r.", name), folder, delay_load = FALSE)
  }
  least <- sub(">=", "", project_field("requires-python"))
  if (reticulate::py_config()$version < least) refuse_python(paste("Python", least))
  unmet <- import("locate")$unmet(as.list(requirements()))
  if (length(unmet)) refuse_python(unmet)
  other <- import("locate")$choose()
  if (!is.null(other)) {
    stop(
      "Another version of survbag was already imported, from ", other, ". Restart R, and use ",
      "this package before importing survbag in Python.",
      call. = FALSE
    )
  }
  host_censoring_models()
  lapply(stats::setNames(nm = c("calls", "tables", "models", "foreign", "export")), import)
}

refuse_python <- function(needs) {
  stop(
    "survbag needs ", toString(needs), ", which ", reticulate::py_exe(), " lacks. Install that ",
    "there, or restart R and let it fetch its own Python, by first running ",
    'Sys.setenv(RETICULATE_PYTHON = "managed").',
    call. = FALSE
  )
}

# Lets Python run its Cox and hare censoring models in this session.
host_censoring_models <- function() {
  bridge <- reticulate::import("survbag.censoring.bridge")
  session$packed <- bridge$Packed
  session$bridge <- eval(parse(text = bridge$source()), new.env(parent = baseenv()))
  bridge$host(function(name, arguments) {
    result <- do.call(session$bridge[[name]], lapply(arguments, as.vector))
    if (is.logical(result)) return(result)
    if (!is.list(result)) result <- list(result, NULL, NULL, FALSE)
    list(array(result[[1L]]), as.list(result[[2L]]), as.list(result[[3L]]), result[[4L]])
  })
}

# Only that code calls hare, where R CMD check cannot see it.
uses_polspline <- function() polspline::hare
