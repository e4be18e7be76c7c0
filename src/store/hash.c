#include "store/hash.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/util.h"

enum { CHUNK = 1024, KNOWN_LABELS = 64, CELLS_WORTH_THREADS = 1 << 18 };

uint64_t ock_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? ock_hash_bytes(hash, text, strlen(text)) : 0;
}

/* Most text is a few levels, repeated, so the hashes of the first labels are remembered. */
static void hash_texts(const ock_field *field, size_t first, size_t count, uint64_t *hashes)
{
    uint64_t known[KNOWN_LABELS] = {0};
    for (size_t i = 0; i < count; i++) {
        const double label = field->values[first + i];
        uint64_t unknown = 0, *hash = label < KNOWN_LABELS ? &known[(size_t)label] : &unknown;
        if (*hash == 0)
            *hash = hash_text(0, ock_field_text(field, first + i));
        hashes[i] = *hash;
    }
}

uint64_t ock_hash_rows(uint64_t hash, const ock_field *field, size_t first, size_t count)
{
    union {
        double numbers[CHUNK];
        uint64_t texts[CHUNK];
    } chunk;
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t size = ock_min(CHUNK, count - done);
        const double *values = field->values + first + done;
        ock_field_pass(field, first + done);
        if (field->type == OCK_TEXT)
            hash_texts(field, first + done, size, chunk.texts);
        else /* all NaNs hash alike, and so do both zeros */
            for (size_t i = 0; i < size; i++)
                chunk.numbers[i] = isnan(values[i]) ? NAN : values[i] + 0.0;
        hash = ock_hash_bytes(hash, &chunk, size * sizeof(double));
    }
    return hash;
}

uint64_t ock_hash_heading(const ock_table *table, size_t field)
{
    const ock_field *own = &table->fields[field];
    uint64_t hash = hash_text(4 * field + own->type, own->name);
    for (size_t level = 0; own->is_factor && level < ock_field_label_count(own); level++)
        hash = hash_text(hash, ock_field_label(own, level));
    return hash;
}

static uint64_t sum_fields(const ock_table *table, int threads)
{
    uint64_t sum = 0;
#pragma omp parallel for num_threads(threads) schedule(guided) reduction(+ : sum) if (table->rows * table->field_count >= CELLS_WORTH_THREADS)
    for (size_t f = 0; f < table->field_count; f++) {
        sum += ock_hash_rows(ock_hash_heading(table, f), &table->fields[f], 0, table->rows);
        ock_field_release(&table->fields[f]);
    }
    return sum;
}

uint64_t ock_hash_table(uint64_t hash, const ock_table *table, int threads)
{
    const uint64_t sum = sum_fields(table, threads);
    return ock_hash_bytes(hash, &sum, sizeof sum);
}

uint64_t ock_hash_of_fields(const char *name, uint64_t sum)
{
    return ock_hash_bytes(hash_text(0, name), &sum, sizeof sum);
}

uint64_t ock_hash_result(const ock_result *result, int threads)
{
    uint64_t sum = hash_text(0, ock_buffer_text(&result->text));
    for (const ock_table *table = result->tables; table < result->tables + result->table_count;
         table++)
        sum += ock_hash_of_fields(table->name, sum_fields(table, threads));
    return sum;
}
