#include "job/options.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "job/commands.h"

#define ON(command) (1U << OCK_##command)
#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

enum {
    HOSTS = ON(STABILITY) | ON(COMPARE) | ON(SIMULATE), /* they pass options on to methods */
    SEARCHES = ON(SUBSET) | ON(STEP) | HOSTS,
    PENALISED = ON(LASSO) | ON(RIDGE) | HOSTS,
    SELECTORS = ON(FIT) | SEARCHES | PENALISED,
    TESTERS = ON(FIT) | ON(SUBSET) | ON(STEP) | ON(SCREEN) | ON(STABILITY) | ON(SIMULATE),
    SOLVERS = SELECTORS | ON(SCREEN),
    ON_DATA = SOLVERS & ~ON(SIMULATE),
    READERS = ON_DATA | ON(PREDICT),
    ALL = (1U << OCK_COMMAND_COUNT) - 1,
};

static const char *const ties[] = {"efron", "breslow", NULL};
static const char *const dispersions[] = {"auto", "fixed", NULL};
static const char *const missing[] = {"drop", "mean", "fail", "indicator", NULL};
static const char *const row_axes[] = {"auto", "first", "last", NULL};
static const char *const rules[] = {"min", "1se", NULL};
static const char *const loo[] = {"loo", NULL};
static const char *const directions[] = {"forward", "backward", "both", NULL};
static const char *const lambda_scales[] = {"mean", "rss", NULL};
static const char *const corrections[] = {"bonferroni", "holm", "bh", "by", "none", NULL};
static const char *const statistics[] = {"auto", "wald", NULL};
static const char *const inferences[] = {"auto", "selective", "naive", "none", NULL};
static const char *const distribution[] = {"auto", "never", "always", NULL};

/* clang-format off */
#define OPTION(name_, group_, commands_, kind_, member, placeholder_, ...)                         \
    {.name = (name_), .group = OCK_GROUP_##group_, .commands = (commands_),                        \
     .kind = OCK_OPTION_##kind_, .offset = offsetof(ock_job, member),                              \
     .placeholder = (placeholder_), .help = __VA_ARGS__}
#define WHOLE(least, most) .range = {(least), (most), false, true}
#define BETWEEN(least, most) .range = {(least), (most), true, false}
#define FROM_TO(least, most) .range = {(least), (most), false, false}

const ock_option ock_options[] = {
    OPTION("command", OPERANDS, ALL, WORD, command, "NAME", "The command", .words = ock_command_names),
    OPTION("data", OPERANDS, READERS, PATH, data, "DATA", "The data; - is standard input. Genotypes and matrices may be several files", .several = true),
    OPTION("result", OPERANDS, ON(PREDICT) | ON(SHOW) | ON(REPORT), PATH, result, "RESULT.h5",
           "A result file"),
    OPTION("job", OPERANDS, ON(SBATCH), PATH, job_file, "JOB.yaml", "A job file"),

    OPTION("response", COLUMNS, ON_DATA, TEXT, roles.response, "COL", "The column to predict; in screen, also a list",
           .letter = 'y'),
    OPTION("use", COLUMNS, ON_DATA | ON(SIMULATE), NAMES, roles.use, "a,b", "Only these candidates", .letter = 'x'),
    OPTION("formula", COLUMNS, ON_DATA, TEXT, roles.formula, "TEXT",
           "R's notation in place of -y and -x, as in 'log(y) ~ g * x + ns(z, 3)'"),
    OPTION("drop", COLUMNS, ON_DATA | ON(SIMULATE), NAMES, roles.drop, "a,b", "Not these candidates"),
    OPTION("keep", COLUMNS, ON_DATA, NAMES, roles.keep, "a,b", "In every model, and unpenalised"),
    OPTION("factor", COLUMNS, ON_DATA | ON(SIMULATE), NAMES, roles.factor, "a,b", "Treat these columns as factors"),
    OPTION("reference", COLUMNS, ON_DATA, NAMES, roles.reference, "COL=LEVEL",
           "A factor's baseline. Default: its first level"),
    OPTION("pool-levels", COLUMNS, ON_DATA, COUNT, roles.pool_levels, "N",
           "Levels with under N training rows become one, which also takes unseen ones",
           WHOLE(1, 1e9)),
    OPTION("split-factors", COLUMNS, ON_DATA, FLAG, roles.split_factors, NULL,
           "Let a factor's dummies enter one by one"),
    OPTION("poly", COLUMNS, ON_DATA, NAMES, roles.poly, "x:5", "Expand a column into a polynomial"),
    OPTION("interactions", COLUMNS, ON_DATA, FLAG, roles.interactions, NULL,
           "Add the product of every two terms"),
    OPTION("weights", COLUMNS, ON_DATA, TEXT, roles.weights, "COL", "The rows' weights"),
    OPTION("id", COLUMNS, READERS | ON(SIMULATE), TEXT, roles.id, "COL", "Names the rows, and is no predictor"),
    OPTION("event", COLUMNS, ON_DATA, TEXT, roles.event, "LEVEL",
           "The class that a binary model predicts, or the status that is an event. Default: the second"),
    OPTION("family", COLUMNS, SOLVERS, WORD, roles.family, NULL,
           "With auto: binomial for two values or --trials, multinomial for more classes, cox with "
           "--status, poisson with --exposure, else gaussian", "auto", ock_family_words),
    OPTION("offset", COLUMNS, ON_DATA, TEXT, roles.offset, "COL", "Added to the linear predictor"),
    OPTION("exposure", COLUMNS, ON_DATA, TEXT, roles.exposure, "COL",
           "Its logarithm is added to the linear predictor"),
    OPTION("trials", COLUMNS, ON_DATA, TEXT, roles.trials, "COL",
           "The response counts events out of this many trials"),
    OPTION("status", COLUMNS, ON_DATA, TEXT, roles.status, "COL",
           "1 where the time in -y ended in the event, 0 where it was censored"),
    OPTION("strata", COLUMNS, ON_DATA, TEXT, roles.strata, "COL",
           "Each value has its own baseline hazard"),
    OPTION("ties", COLUMNS, ON_DATA, WORD, roles.ties, NULL, "How a Cox model treats tied times",
           "efron", ties),
    OPTION("dispersion", COLUMNS, ON_DATA, WORD, dispersion, NULL,
           "With auto, overdispersed counts get a quasi-family's standard errors", "auto",
           dispersions),
    OPTION("model", COLUMNS, ON(PREDICT), TEXT, model, "M",
           "In place of the chosen one: min, 1se, a size, a path's index, or a compared method"),
    OPTION("times", COLUMNS, ON(PREDICT), NUMBERS, times, "t,t",
           "Give a Cox model's survival probabilities at these times", FROM_TO(0, INFINITY)),

    OPTION("train", ROWS, ON_DATA, TEXT, roles.train, "COL",
           "Rows where this is true or 1 train; the rest test"),
    OPTION("test", ROWS, ON_DATA & SELECTORS, PATH, test, "FILE", "Test rows from another file; repeat it for several files of genotypes", .several = true),
    OPTION("missing", ROWS, ON_DATA | ON(SIMULATE), WORD, roles.missing, NULL,
           "Drop incomplete rows, impute the training mean, stop, or impute and mark what is missing", "drop", missing),

    OPTION("pheno", FILES, READERS, PATH, pheno, "FILE",
           "Response and covariates for genotypes or a matrix"),
    OPTION("covar", FILES, READERS, PATH, covar, "FILE",
           "Covariates for them; all are kept, unless --keep names some"),
    OPTION("test-pheno", FILES, ON_DATA & SELECTORS, PATH, test_pheno, "FILE",
           "In place of --pheno, for the rows of --test"),
    OPTION("test-covar", FILES, ON_DATA & SELECTORS, PATH, test_covar, "FILE",
           "In place of --covar, for the rows of --test"),
    OPTION("column-names", FILES, READERS | ON(SIMULATE), PATH, column_names, "FILE",
           "A matrix's column names, one on each line"),
    OPTION("matrix", FILES, READERS | ON(SIMULATE), TEXT, matrix, "NAME", "The dataset to read from an HDF5 file"),
    OPTION("row-axis", FILES, READERS | ON(SIMULATE), WORD, row_axis, NULL,
           "Which dimension of that matrix, as h5py orders them, runs over the rows", "auto", row_axes),
    OPTION("encoding", FILES, READERS | ON(SIMULATE), TEXT, encoding, "NAME",
           "Text encoding other than UTF-8, such as latin1 or utf-16"),
    OPTION("separator", FILES, READERS | ON(SIMULATE), TEXT, separator, "CHAR",
           "Between fields, where the file leaves it unclear"),
    OPTION("decimal", FILES, READERS | ON(SIMULATE), TEXT, decimal, "CHAR",
           "The decimal mark, where the file leaves it unclear"),
    OPTION("na-values", FILES, READERS | ON(SIMULATE), NAMES, na_values, "a,b",
           "More spellings of a missing value, such as -99 or unknown"),
    OPTION("skip", FILES, READERS | ON(SIMULATE), COUNT, skip, "N", "Lines above the header", WHOLE(0, 1e9)),

    OPTION("samples", GENOTYPES, READERS | ON(SIMULATE), PATH, samples, "FILE",
           "Only the samples listed, as plink2 --keep"),
    OPTION("extract", GENOTYPES, READERS | ON(SIMULATE), PATH, extract, "FILE", "Only the variants listed"),
    OPTION("exclude", GENOTYPES, READERS | ON(SIMULATE), PATH, exclude, "FILE", "Not the variants listed"),
    OPTION("region", GENOTYPES, READERS | ON(SIMULATE), TEXT, region, "CHR:FROM-TO",
           "Only the variants there; CHR alone is a whole chromosome"),
    OPTION("maf", GENOTYPES, READERS | ON(SIMULATE), REAL, maf, "F", "The least minor allele frequency",
           FROM_TO(0, 0.5)),
    OPTION("mac", GENOTYPES, READERS | ON(SIMULATE), REAL, mac, "N", "The least minor allele count",
           FROM_TO(0, INFINITY)),
    OPTION("geno", GENOTYPES, READERS | ON(SIMULATE), REAL, geno, "F", "The largest share of missing calls",
           FROM_TO(0, 1)),
    OPTION("autosomes", GENOTYPES, READERS | ON(SIMULATE), COUNT, autosomes, "N",
           "The species' count; X, Y, XY and MT are numbered after them. Default: 22",
           WHOLE(1, 1e4)),

    OPTION("criterion", CHOICE, SELECTORS, WORD, criterion, NULL,
           "Default: bic for subset, aic for step, cv for both if p > n/2 or the classes separate; "
           "cv for lasso and ridge",
           .words = ock_criterion_names),
    OPTION("scale", CHOICE, SELECTORS, WORD, scale, NULL, "The criteria's scale", "deviance",
           ock_scale_names),
    OPTION("rule", CHOICE, SELECTORS, WORD, rule, NULL,
           "The least cv error, or the simplest model within a standard error of it", "min", rules),

    OPTION("cv", RESAMPLING, SELECTORS, COUNT, cv, "K", "Folds, or leave one out",
           TEXT_OF(OCK_DEFAULT_FOLDS), loo, WHOLE(2, 1e9)),
    OPTION("holdout", RESAMPLING, SELECTORS, REAL, holdout, "FRACTION",
           "Hold out this share of the rows at random", BETWEEN(0, 1)),
    OPTION("bootstrap", RESAMPLING, SELECTORS, COUNT, bootstrap, "B", "Bootstrap draws",
           WHOLE(1, 1e7)),
    OPTION("repeats", RESAMPLING, SELECTORS, COUNT, repeats, "R", "Repeats of the folds or hold-out",
           "1", WHOLE(1, 1e6)),
    OPTION("fold-column", RESAMPLING, ON_DATA & SELECTORS, TEXT, roles.fold_column, "COL",
           "Each row's fold"),
    OPTION("group-column", RESAMPLING, ON_DATA & SELECTORS, TEXT, roles.group_column, "COL",
           "Rows with the same value stay together"),
    OPTION("seed", RESAMPLING, SELECTORS, COUNT, seed, "N", "Decides every random draw", "1",
           WHOLE(0, 0x1p53 - 1)),

    OPTION("max-size", SEARCH, SEARCHES, COUNT, max_size, "K",
           "At most this many coefficients besides the intercept", WHOLE(0, 1e9)),
    OPTION("min-size", SEARCH, ON(SUBSET) | HOSTS, COUNT, min_size, "K",
           "At least this many coefficients besides the intercept", WHOLE(0, 1e9)),
    OPTION("shrink", SEARCH, ON(SUBSET) | HOSTS, NAMES, shrink, "v,v",
           "Add ridge's penalty at this lambda. A list, or auto, is tuned with the size"),
    OPTION("top", SEARCH, ON(SUBSET), COUNT, top, "M", "Models of each size", "1", WHOLE(1, 1e5)),
    OPTION("only-best", SEARCH, ON(SUBSET) | HOSTS, FLAG, only_best, NULL,
           "Only the best model under the criterion, not one of each size"),
    OPTION("nested", SEARCH, ON(SUBSET) | HOSTS, FLAG, nested, NULL,
           "Choose among the first 1, 2, 3... terms"),
    OPTION("hierarchy", SEARCH, SEARCHES, FLAG, hierarchy, NULL,
           "An interaction or power enters only with its lower terms. Default: on with --formula"),
    OPTION("inclusion", SEARCH, ON(SUBSET), FLAG, inclusion, NULL,
           "Each term's probability, summed over all models up to --max-size, or sampled"),
    OPTION("prior", SEARCH, ON(SUBSET), TEXT, prior, "PRIOR",
           "For --inclusion: uniform, sparse, or each term's probability. Default: uniform if "
           "every model is summed, else sparse"),
    OPTION("time-limit", SEARCH, ON(SUBSET) | HOSTS, REAL, time_limit, "SECONDS",
           "Then give the best subsets so far, with bounds", BETWEEN(0, INFINITY)),
    OPTION("direction", SEARCH, ON(STEP) | HOSTS, WORD, direction, NULL,
           "Forward and both start from the empty model", "both", directions),
    OPTION("past-stop", SEARCH, ON(STEP), FLAG, past_stop, NULL,
           "Carry on after no step improves the score"),

    OPTION("alpha", PATHS, ON(LASSO) | HOSTS, REAL, alpha, "A",
           "Elastic net mix: 1 is the lasso, 0 is ridge", "1", FROM_TO(0, 1)),
    OPTION("relax", PATHS, ON(LASSO) | HOSTS, FLAG, relax, NULL,
           "Refit each active set without the penalty"),
    OPTION("grouped", PATHS, ON(LASSO) | HOSTS, FLAG, grouped, NULL,
           "The group lasso: each term enters whole"),
    OPTION("nonnegative", PATHS, PENALISED, FLAG, nonnegative, NULL,
           "No coefficient but the intercept may be negative"),
    OPTION("standardize", PATHS, PENALISED, FLAG, standardize, NULL,
           "With false, the penalty is on coefficients in the data's own units", "true"),
    OPTION("lambda", PATHS, PENALISED, NUMBERS, lambda, "v,v", "These penalties, not a default grid",
           FROM_TO(0, INFINITY)),
    OPTION("lambda-count", PATHS, PENALISED, COUNT, lambda_count, "N", "Points in the default grid",
           "100", WHOLE(1, 1e5)),
    OPTION("lambda-ratio", PATHS, PENALISED, REAL, lambda_ratio, "R",
           "The grid's last penalty over its first", BETWEEN(0, 1)),
    OPTION("lambda-scale", PATHS, PENALISED, WORD, lambda_scale, NULL,
           "Whether --lambda weighs against the mean or the summed loss", "mean", lambda_scales),
    OPTION("penalty-factors", PATHS, PENALISED & ON_DATA, PATH, penalty_factors, "FILE",
           "Multiplies each term's penalty"),

    OPTION("correction", TESTS, TESTERS, WORD, correction, NULL,
           "For multiple testing. Default: bonferroni for screen, none for a model", "bonferroni",
           corrections),
    OPTION("level", TESTS, TESTERS | ON(PREDICT), REAL, level, "A",
           "Of tests; intervals cover 1 - A", "0.05", BETWEEN(0, 1)),
    OPTION("statistic", TESTS, SOLVERS, WORD, statistic, NULL,
           "For screening a binary response; auto holds for rare values and few events", "auto",
           statistics),
    OPTION("responses", TESTS, ON(SCREEN), PATH, responses, "FILE",
           "A table or matrix whose columns are responses: all, or those that -y names"),
    OPTION("response-positions", TESTS, ON(SCREEN), PATH, response_positions, "FILE",
           "Name, chromosome, start and perhaps end of each response, for --cis"),
    OPTION("cis", TESTS, ON(SCREEN), COUNT, cis, "BASES",
           "Test a response only against the variants this near it", "1000000", WHOLE(0, 1e10)),
    OPTION("report-below", TESTS, ON(SCREEN), REAL, report_below, "P",
           "Store only the tests with p at most P; the correction counts all", BETWEEN(0, 1)),
    OPTION("inference", TESTS, SELECTORS & ~ON(STABILITY), WORD, inference, NULL,
           "Tests after a search, and held-out performance. With auto, what is quick", "auto", inferences),
    OPTION("robust", TESTS, ON(FIT) | ON(SCREEN) | ON(SIMULATE), FLAG, robust, NULL, "Standard errors that allow for unequal variances"),
    OPTION("cluster", TESTS, ON(FIT) | ON(SCREEN), TEXT, roles.cluster, "COL",
           "Standard errors that allow for dependence among rows with the same value"),
    OPTION("diagnostics", TESTS, ON(FIT), FLAG, diagnostics, NULL,
           "Make the tables terms and residuals, however large the data"),
    OPTION("screen-top", TESTS, SELECTORS, COUNT, screen_top, "N",
           "First keep the N terms with the best single tests, anew in each fold", WHOLE(1, 1e9)),

    OPTION("method", STUDIES, ON(STABILITY), TEXT, method, "M",
           "subset, step, forward, backward, lasso, relaxed or screen; fit and ridge keep "
           "whatever --screen-top does", "lasso"),
    OPTION("halves", STUDIES, ON(STABILITY), COUNT, halves, "B",
           "Half-samples. Default: 100, unless --bootstrap is given", WHOLE(1, 1e7)),
    OPTION("per-draw", STUDIES, ON(STABILITY), COUNT, per_draw, "Q",
           "Each draw takes its best model of at most Q terms, and is not tuned", WHOLE(1, 1e9)),
    OPTION("threshold", STUDIES, ON(STABILITY), REAL, threshold, "SHARE",
           "A term chosen this often is stable", "0.6", FROM_TO(0, 1)),
    OPTION("methods", STUDIES, ON(COMPARE) | ON(SIMULATE), NAMES, methods, "a,b",
           "Of fit, subset, step, forward, backward, lasso, relaxed, ridge and, in a sweep, screen"),

    OPTION("design", SWEEPS, ON(SIMULATE), PATH, design, "FILE",
           "A table, matrix or genotype file whose columns are used in every draw"),
    OPTION("families", SWEEPS, ON(SIMULATE), NAMES, families, "a,b",
           "Several families as an axis; a list given to --family means the same"),
    OPTION("n", SWEEPS, ON(SIMULATE), NUMBERS, n, "v,v", "Rows. Default: 100", WHOLE(2, 1e9)),
    OPTION("p", SWEEPS, ON(SIMULATE), NUMBERS, p, "v,v", "Columns. Default: 10", WHOLE(1, 1e8)),
    OPTION("rho", SWEEPS, ON(SIMULATE), NUMBERS, rho, "v,v",
           "The correlation of neighbouring columns. Default: 0", BETWEEN(-1, 1)),
    OPTION("correlation", SWEEPS, ON(SIMULATE), NAMES, correlation, "a,b",
           "ar1 (the default) for rho^abs(i-j), equal, or block:N for equal within blocks of N columns"),
    OPTION("noise", SWEEPS, ON(SIMULATE), NAMES, noise, "a,b",
           "normal (the default), t:DF, skewed or heteroscedastic"),
    OPTION("snr", SWEEPS, ON(SIMULATE), NUMBERS, snr, "v,v", "The signal's variance over the noise's",
           BETWEEN(0, INFINITY)),
    OPTION("sigma", SWEEPS, ON(SIMULATE), NUMBERS, sigma, "v,v", "The noise's standard deviation. Default: 1",
           BETWEEN(0, INFINITY)),
    OPTION("nonzero", SWEEPS, ON(SIMULATE), NUMBERS, nonzero, "v,v", "True terms. Default: 5",
           WHOLE(0, 1e8)),
    OPTION("beta", SWEEPS, ON(SIMULATE), NAMES, beta, "a,b",
           "The true coefficients: spaced (the default), first, decreasing, decaying, or drawn anew each time: random or normal"),
    OPTION("coefficients", SWEEPS, ON(SIMULATE), NAMES, coefficients, "v,v",
           "The first true slopes, the rest being 0; several vectors as [1,2],[3,4]"),
    OPTION("prevalence", SWEEPS, ON(SIMULATE), NUMBERS, prevalence, "v,v",
           "The expected share of binomial events. Default: 0.5", BETWEEN(0, 1)),
    OPTION("mean-count", SWEEPS, ON(SIMULATE), REAL, mean_count, "MEAN",
           "The expected poisson or negbin response. Default: 2", BETWEEN(0, 1e9)),
    OPTION("theta", SWEEPS, ON(SIMULATE), REAL, theta, "SHAPE", "Of negbin. Default: 2",
           FROM_TO(0.01, 1e6)),
    OPTION("censoring", SWEEPS, ON(SIMULATE), NUMBERS, censoring, "v,v",
           "The expected share of censored times. Default: 0.3", FROM_TO(0, 0.999)),
    OPTION("classes", SWEEPS, ON(SIMULATE), COUNT, classes, "K", "Of multinomial. Default: 3",
           WHOLE(2, 200)),
    OPTION("paired", SWEEPS, ON(SIMULATE), FLAG, paired, NULL,
           "Take n, p and nonzero together in order, not in all combinations"),
    OPTION("replicates", SWEEPS, ON(SIMULATE), COUNT, replicates, "R", "Draws for each cell; with --target-se, the fewest", "100",
           WHOLE(1, 1e9)),
    OPTION("target-se", SWEEPS, ON(SIMULATE), REAL, target_se, "SE",
           "Add replicates to each cell until every method's Monte Carlo standard error is this small",
           BETWEEN(0, INFINITY)),
    OPTION("target-measure", SWEEPS, ON(SIMULATE), TEXT, target_measure, "NAME",
           "Whose error that is: mspe (the default), difference, coverage, interval_length, power or type_1_error"),
    OPTION("max-replicates", SWEEPS, ON(SIMULATE), COUNT, max_replicates, "R",
           "Where a cell stops short of that target. Default: 100000", WHOLE(1, 1e9)),
    OPTION("keep-estimates", SWEEPS, ON(SIMULATE), FLAG, keep_estimates, NULL,
           "Keep every replicate's slopes and intervals, in the table estimates"),
    OPTION("keep-data", SWEEPS, ON(SIMULATE), COUNT, keep_data, "R",
           "Keep the rows of replicate R of each cell, in the table data", WHOLE(1, 1e9)),
    OPTION("tune", SWEEPS, ON(SIMULATE), TEXT, tune, "HOW",
           "A criterion, cv, validation or oracle. Default: each method's own"),
    OPTION("curve", SWEEPS, ON(SIMULATE), NUMBERS, curve, "c0,c1",
           "A true polynomial on [-1, 1], from the constant up", BETWEEN(-INFINITY, INFINITY)),
    OPTION("degrees", SWEEPS, ON(SIMULATE), NUMBERS, degrees, "v,v", "Degrees to fit to the curve",
           WHOLE(0, 50)),

    OPTION("output", RUNNING, SOLVERS | ON(REPORT) | ON(SBATCH), PATH, output, "FILE",
           "The file to write; an unfinished result in it is continued", .letter = 'o'),
    OPTION("overwrite", RUNNING, SOLVERS | ON(REPORT) | ON(SBATCH), FLAG, overwrite, NULL,
           "Replace what that file holds"),
    OPTION("table", RUNNING, SOLVERS | ON(SHOW) | ON(PREDICT), TEXT, table, "NAME",
           "Print this table alone, as TSV"),
    OPTION("figures", RUNNING, ON(REPORT), PATH, figures, "FOLDER",
           "Also save each figure as an SVG file"),
    OPTION("threads", RUNNING, ALL, COUNT, threads, "N", "For each rank. Default: its share of the cores",
           WHOLE(1, 1024)),
    OPTION("distribute", RUNNING, ON(FIT) | ON(RIDGE) | HOSTS, WORD, distribute, NULL,
           "Whether large matrices are spread over the ranks", "auto", distribution),
    OPTION("dry-run", RUNNING, ALL & ~(ON(PREDICT) | ON(SHOW)), FLAG, dry_run, NULL,
           "Give the shape, plan, memory and time, and stop"),
    OPTION("quiet", RUNNING, ALL, FLAG, quiet, NULL, "No progress or notes", .letter = 'q'),

    OPTION("nodes", SLURM, ON(SBATCH), COUNT, nodes, "N", "Nodes to ask for", "1", WHOLE(1, 1e6)),
    OPTION("ranks-per-node", SLURM, ON(SBATCH), COUNT, ranks_per_node, "N", "Ranks on each node",
           "1", WHOLE(1, 1e4)),
    OPTION("wall-time", SLURM, ON(SBATCH), TEXT, wall_time, "TIME", "As Slurm's --time. Default: from the dry run"),
    OPTION("partition", SLURM, ON(SBATCH), TEXT, partition, "NAME", "As Slurm's --partition"),
    OPTION("account", SLURM, ON(SBATCH), TEXT, account, "NAME", "As Slurm's --account"),
    OPTION("memory", SLURM, ON(SBATCH), TEXT, memory, "SIZE", "As Slurm's --mem. Default: from the dry run"),
    OPTION("qos", SLURM, ON(SBATCH), TEXT, qos, "NAME", "As Slurm's --qos"),
    OPTION("log", SLURM, ON(SBATCH), TEXT, log, "FILE", "As Slurm's --output"),
    OPTION("mail", SLURM, ON(SBATCH), TEXT, mail, "ADDRESS", "Whom to tell when the job ends or fails"),
    OPTION("directive", SLURM, ON(SBATCH), TEXT, directives, "NAME=VALUE",
           "Any other option of sbatch, such as constraint=avx2; may be repeated", .several = true),
    OPTION("setup", SLURM, ON(SBATCH), TEXT, setup, "LINE",
           "A shell command to run first, such as 'module load hdf5'; may be repeated", .several = true),
    OPTION("array-data", SLURM, ON(SBATCH), PATH, array_data, "FILE",
           "A job array over these data files; may be repeated, or a quoted pattern", .several = true),
    OPTION("array-seeds", SLURM, ON(SBATCH), NAMES, array_seeds, "1-20", "A job array over these seeds"),
    OPTION("requeue", SLURM, ON(SBATCH), FLAG, requeue, NULL,
           "Save and requeue shortly before the wall time"),
    OPTION("max-requeues", SLURM, ON(SBATCH), COUNT, max_requeues, "N", "The most times to requeue",
           "20", WHOLE(1, 1e4)),
};
/* clang-format on */

const size_t ock_option_count = OCK_COUNT(ock_options);

_Static_assert(OCK_COUNT(ock_options) <= OCK_MAX_OPTIONS, "ock_job.is_set is too short");
_Static_assert(sizeof(ock_command) == sizeof(int), "words are stored through an int");

static bool is_spelling_of(const char *typed, const char *name)
{
    for (; *typed && *name; typed++, name++)
        if ((*typed == '_' ? '-' : tolower((unsigned char)*typed)) != *name)
            return false;
    return *typed == *name;
}

/* What to write in place of an option of plink2's; NULL for any other name. */
static const char *plink_advice(const char *name)
{
    static const char *const advice[][2] = {
        {"bfile", "give PREFIX.bed as the data"},
        {"bed", "give the .bed file as the data"},
        {"vcf", "give the VCF file as the data"},
        {"bcf", "give the BCF file as the data"},
        {"pfile", "convert the files with plink2 --make-bed, and give the .bed file as the data"},
        {"bgen", "convert the file with plink2 --export bcf vcf-dosage=DS-force"},
        {"glm", "`ockham screen` makes those tests"},
        {"linear", "`ockham screen` makes those tests"},
        {"logistic", "`ockham screen` makes those tests"},
        {"assoc", "`ockham screen` makes those tests"},
        {"score", "`ockham predict` gives scores"},
        {"pheno-name", "use -y"},
        {"covar-name", "use --keep"},
        {"condition", "use --keep"},
        {"snps", "use --use"},
        {"chr", "use --region"},
        {"from-bp", "use --region"},
        {"to-bp", "use --region"},
        {"chr-set", "use --autosomes"},
        {"remove", "list the other samples in --samples"},
        {"pfilter", "use --report-below"},
        {"adjust", "use --correction"},
        {"out", "use --output"},
        {"hwe", "apply it with plink2 --write-snplist, and pass that list to --extract"},
        {"mind", "apply it with plink2 --write-samples, and pass that list to --samples"},
    };
    for (size_t i = 0; i < OCK_COUNT(advice); i++)
        if (is_spelling_of(name, advice[i][0]))
            return advice[i][1];
    return NULL;
}

ock_status ock_option_find(const char *name, const ock_option **option, ock_error *error)
{
    for (*option = ock_options; *option < ock_options + ock_option_count; ++*option) {
        const char letter[] = {(*option)->letter, '\0'};
        if (is_spelling_of(name, (*option)->name) || (letter[0] && is_spelling_of(name, letter)))
            return OCK_OK;
    }
    if (plink_advice(name))
        return OCK_MISUSE(error, "unknown option \"%s\", which is plink2's; %s", name,
                          plink_advice(name));
    ock_hint hint = {.wanted = name};
    for (size_t i = 0; i < ock_option_count; i++)
        ock_hint_offer(&hint, ock_options[i].name);
    return OCK_MISUSE(error, "unknown option \"%s\"%s", name,
                      hint.close ? ock_suggest(&hint, "--")
                                 : "; `ockham COMMAND --help` lists the options");
}

void ock_option_list_words(const ock_option *option, const char *separator, ock_buffer *text)
{
    for (size_t i = 0; option->words[i]; i++)
        ock_buffer_print(text, "%s%s", i ? separator : "", option->words[i]);
}
