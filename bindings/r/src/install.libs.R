folder <- file.path(R_PACKAGE_DIR, paste0("libs", R_ARCH))
dir.create(folder, recursive = TRUE, showWarnings = FALSE)
files <- c(paste0("ockham", SHLIB_EXT), "libockham.so.0", Sys.glob("symbols.rds"))
stopifnot(file.copy(files, folder, overwrite = TRUE))
