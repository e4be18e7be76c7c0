# Hands data frames and matrices to the library.

new_data <- function() list2env(list(handle = .Call(c_data_create), names = character()))

# Numbers, logicals, factors and text go as they are. Dates and the like become text, as in a file.
plain_column <- function(column) {
  if (is.factor(column)) {
    levels(column)[is.na(levels(column))] <- "<missing>"
    return(column)
  }
  if (is.logical(column) || is.character(column)) return(column)
  if (is.numeric(column) || inherits(column, "difftime")) return(as.double(column))
  as.character(column)
}

# A matrix within a data frame gives columns that are named as lm names them.
split_matrix <- function(matrix, name) {
  suffixes <- if (ncol(matrix) == 1) "" else colnames(matrix, do.NULL = FALSE, prefix = "")
  columns <- lapply(seq_len(ncol(matrix)), function(j) unclass(as.matrix(matrix))[, j])
  stats::setNames(columns, paste0(name, suffixes))
}

add_columns <- function(data, columns) {
  columns <- as.list(columns)
  if (length(columns) > 0 && is.null(names(columns))) fail("the columns of a list need names")
  for (j in rev(which(lengths(lapply(columns, dim)) == 2))) {
    columns <- append(columns[-j], split_matrix(columns[[j]], names(columns)[j]), j - 1)
  }
  other <- vapply(columns, is.object, NA) | !vapply(columns, is.numeric, NA)
  columns[other] <- lapply(columns[other], plain_column)
  .Call(c_data_add_columns, data$handle, columns, names(columns))
  data$names <- c(data$names, names(columns))
}

# Columns without names take those of the training matrix, `trained`, or else x1, x2...
column_names <- function(matrix, trained) {
  names <- colnames(matrix)
  if (is.null(names) && !is.null(trained) && length(trained) != ncol(matrix)) {
    fail("the new rows have ", ncol(matrix), " unnamed columns, but the model was fitted to ",
         length(trained))
  }
  if (is.null(names)) names <- if (is.null(trained)) character(ncol(matrix)) else trained
  blank <- which(is.na(names) | names == "")
  replace(names, blank, paste0("x", blank))
}

as_compressed <- function(matrix) {
  Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), matrix)
}

# A plain vector is one column or, for a model of several, one row, as x[1, ] gives it.
as_dense <- function(table, trained) {
  if (length(trained) > 1 && is.null(dim(table))) t(table) else as.matrix(table)
}

add_table <- function(data, table, trained = NULL) {
  if (is.list(table)) return(add_columns(data, table))
  is_sparse <- isS4(table) && methods::is(table, "sparseMatrix")
  table <- if (is_sparse) as_compressed(table) else as_dense(table, trained)
  names <- column_names(table, trained)
  if (!is_sparse && !is.numeric(table) && !is.logical(table)) {
    return(add_columns(data, stats::setNames(split_matrix(table, ""), names)))
  }
  if (is_sparse) {
    .Call(c_data_add_sparse, data$handle, table, names)
  } else {
    .Call(c_data_add_matrix, data$handle, table, names)
  }
  data$names <- c(data$names, names)
}

# Adds one column under a name that is still free, and returns that name.
add_vector <- function(data, name, values) {
  if (NCOL(values) != 1) fail("`", name, "` must be one column, but it has ", NCOL(values))
  while (name %in% data$names) name <- paste0(name, "_")
  add_columns(data, stats::setNames(list(values), name))
  name
}

survival_columns <- function(y) {
  if (!identical(attr(y, "type"), "right")) fail("only right-censored times are fitted")
  list(response = unclass(y)[, 1], status = unclass(y)[, 2])
}
