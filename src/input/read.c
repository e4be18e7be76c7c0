#include "input/read.h"

#include "input/bank/bank.h"
#include "input/bank/pheno.h"
#include "input/csv/csv.h"

ock_status ock_read_frame(const char *path, const ock_read_options *options, ock_frame *frame,
                          ock_error *error)
{
    const ock_read_options automatic = {0};
    options = options ? options : &automatic;
    if (ock_is_bank(path))
        return ock_bank_read(path, options, frame, error);
    if (options->as_pheno)
        return ock_pheno_read(path, NULL, "--responses", options, frame, error);
    return ock_csv_read(path, options, frame, error);
}
