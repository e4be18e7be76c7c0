#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "store/journal_file.h"
#include "support/check.h"

static char path[] = "/tmp/ockham-journal-XXXXXX", temporary[sizeof path + 4];
enum { LOGGED = 1, SNAPPED = 2, SNAPSHOT_WORDS = 10000, ROUNDS = 100 };

static size_t file_size(void)
{
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return (size_t)about.st_size;
}

/* Each round logs its number for one work, and then replaces the snapshot of another. */
static void write_rounds(size_t first, size_t end)
{
    OCK_SCOPED(ock_journal_file, file);
    assert_ok(ock_journal_file_open(path, temporary, 0, &file, &test_error));
    static size_t words[SNAPSHOT_WORDS];
    for (size_t round = first; round < end; round++) {
        OCK_SCOPED(ock_buffer, records);
        words[0] = round;
        ock_record_put(&records,
                       (ock_journal_record){LOGGED, false, {(char *)words, sizeof *words, 0}});
        ock_record_put(&records,
                       (ock_journal_record){SNAPPED, true, {(char *)words, sizeof words, 0}});
        const ock_progress progress = {.done = (double)round, .count = ROUNDS};
        assert_ok(file.journal.append(&file.journal, &records, &progress, &test_error));
    }
}

static void assert_rounds(uint64_t key, size_t first, size_t expected)
{
    OCK_SCOPED(ock_journal_file, file);
    assert_ok(ock_journal_file_open(path, temporary, 0, &file, &test_error));
    size_t count = 0;
    const ock_journal_record *records = ock_records_find(&file.journal.index, key, &count);
    assert_int_equal(count, expected);
    for (size_t r = 0; r < count; r++)
        assert_int_equal(*(const size_t *)records[r].contents.next, first + r);
}

static void a_journal_stays_short_and_survives_a_torn_record(void **state)
{
    (void)state;
    write_rounds(0, ROUNDS);
    assert_true(file_size() < sizeof(size_t) * SNAPSHOT_WORDS * ROUNDS / 4);
    assert_rounds(LOGGED, 0, ROUNDS);
    assert_rounds(SNAPPED, ROUNDS - 1, 1);
    write_rounds(ROUNDS, ROUNDS + 1);
    assert_int_equal(truncate(path, (off_t)file_size() - 1), 0);
    assert_rounds(SNAPPED, ROUNDS - 1, 1);
    write_rounds(ROUNDS + 1, ROUNDS + 2);
    assert_rounds(LOGGED, 0, ROUNDS + 2);
    assert_rounds(SNAPPED, ROUNDS + 1, 1);
    ock_progress progress;
    assert_true(ock_journal_file_progress(path, 0, &progress) && progress.done == ROUNDS + 1);
}

int main(void)
{
    close(mkstemp(path));
    snprintf(temporary, sizeof temporary, "%s.new", path);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_journal_stays_short_and_survives_a_torn_record)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
