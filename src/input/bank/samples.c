#include "input/bank/samples.h"

#include <math.h>

#include "base/util.h"
#include "input/bank/labels.h"
#include "input/bank/lines.h"

ock_field *ock_find_any_case(const ock_table *table, const char *name)
{
    ock_field *found = ock_table_find(table, name);
    for (size_t f = 0; !found && f < table->field_count; f++)
        if (strcasecmp(table->fields[f].name, name) == 0)
            found = &table->fields[f];
    return found;
}

static const ock_field *text_field(const ock_frame *frame, const char *name)
{
    const ock_field *field = ock_find_any_case(&frame->table, name);
    return field && field->type == OCK_TEXT ? field : NULL;
}

ock_ids ock_ids_of(const ock_frame *frame)
{
    const ock_field *family = text_field(frame, "FID");
    bool has_families = false;
    for (size_t label = 0; family && label < ock_field_label_count(family); label++)
        has_families |= strcmp(ock_field_label(family, label), "0") != 0;
    return (ock_ids){frame, has_families ? family : NULL, text_field(frame, "IID")};
}

/* How a file's IDs are read: the IID, after the FID and this mark unless it is 0. */
typedef struct {
    ock_ids ids;
    char mark;
} id_form;

typedef struct {
    ock_dictionary known;
    ock_buffer key;
} id_index;

static void id_index_free(id_index *self)
{
    ock_dictionary_free(&self->known);
    ock_buffer_free(&self->key);
}

/* The ID's number, in order of first appearance. `key` is left holding it. */
static size_t number_of(id_index *self, id_form form, size_t row)
{
    const char *family = form.mark && form.ids.family ? ock_field_text(form.ids.family, row) : NULL;
    const char *individual = ock_field_text(form.ids.individual, row);
    ock_buffer_clear(&self->key);
    if (form.mark) {
        ock_buffer_put(&self->key, family ? family : "0", family ? strlen(family) : 1);
        ock_buffer_put(&self->key, &form.mark, 1);
    }
    ock_buffer_put(&self->key, individual, individual ? strlen(individual) : 0);
    self->known.failed |= self->key.failed;
    return ock_dictionary_add(&self->known, ock_buffer_text(&self->key), self->key.size);
}

static size_t count_shared(id_form own, id_form other)
{
    OCK_SCOPED(id_index, index);
    for (size_t row = 0; row < own.ids.frame->table.rows; row++)
        number_of(&index, own, row);
    const size_t known = index.known.count;
    size_t shared = 0;
    for (size_t row = 0; row < other.ids.frame->table.rows; row++)
        shared += number_of(&index, other, row) < known;
    return index.known.failed ? 0 : shared;
}

static bool may_be_pasted(ock_ids ids)
{
    const char *first = ids.frame->table.rows > 0 ? ock_field_text(ids.individual, 0) : NULL;
    return first && strchr(first, '_');
}

/* In a VCF file, PLINK names a sample FID_IID. That reading is taken if more samples match. */
static void choose_forms(id_form *own, id_form *other)
{
    own->mark = other->mark = own->ids.family && other->ids.family ? ' ' : '\0';
    for (int side = 0; side < 2; side++) {
        const id_form a = {own->ids, side ? '_' : '\0'}, b = {other->ids, side ? '\0' : '_'};
        if (may_be_pasted(side ? b.ids : a.ids) &&
            count_shared(a, b) > count_shared(*own, *other)) {
            *own = a;
            *other = b;
        }
    }
}

static size_t line_of(const ock_frame *frame, size_t row)
{
    return frame->lines ? (size_t)frame->lines[row] : row + 1;
}

static ock_status index_own(id_index *self, id_form form, ock_ids other, ock_error *error)
{
    const ock_ids own = form.ids;
    for (size_t row = 0; row < own.frame->table.rows; row++) {
        const size_t first = number_of(self, form, row);
        OCK_CHECK_MEMORY(&self->known, error);
        if (first != row)
            return OCK_FAIL(error,
                            "%s: samples %zu and %zu have the duplicate ID \"%s\", so %s cannot be "
                            "joined on it; %s",
                            own.frame->source, first + 1, row + 1, self->key.data,
                            other.frame->source,
                            own.family && !other.family ? "give that file a column FID too"
                                                        : "give each sample its own IID");
    }
    return OCK_OK;
}

ock_status ock_match_samples(ock_ids own, ock_ids other, bool may_repeat, size_t *partners,
                             ock_error *error)
{
    OCK_SCOPED(id_index, index);
    OCK_SCOPED(ock_arena, scratch);
    const size_t rows = own.frame->table.rows;
    const char *source = other.frame->source;
    size_t *holders = OCK_NEW(&scratch, size_t, rows + other.frame->table.rows); /* row + 1 */
    OCK_CHECK_MEMORY(&scratch, error);
    id_form own_form = {.ids = own}, other_form = {.ids = other};
    choose_forms(&own_form, &other_form);
    const char *kind = other_form.mark ? "FID and IID" : "IID";
    OCK_TRY(index_own(&index, own_form, other, error));
    bool any = false;
    for (size_t row = 0; row < other.frame->table.rows; row++) {
        if (!ock_field_text(other.individual, row))
            return OCK_FAIL(error, "%s line %zu: the IID is missing; fill it in or remove the line",
                            source, line_of(other.frame, row));
        const size_t number = number_of(&index, other_form, row);
        OCK_CHECK_MEMORY(&index.known, error);
        if (holders[number] && !may_repeat)
            return OCK_FAIL(error, "%s lines %zu and %zu have the duplicate %s \"%s\"; keep one",
                            source, line_of(other.frame, holders[number] - 1),
                            line_of(other.frame, row), kind, index.key.data);
        holders[number] = row + 1;
        partners[row] = number < rows ? number : OCK_NONE;
        any |= number < rows;
    }
    if (any)
        return OCK_OK;
    const char *first = ock_field_text(own.individual, 0);
    if (first && ock_table_find(&other.frame->table, first))
        return OCK_FAIL(error, "%s has a column for each sample; turn it, so that each has a row",
                        source);
    return OCK_FAIL(error,
                    "no %s of %s is in %s: the one starts with \"%s\" and the other with \"%s\"; "
                    "write them the same way",
                    kind, source, own.frame->source,
                    index.known.count > rows ? ock_dictionary_word(&index.known, rows) : "",
                    ock_dictionary_word(&index.known, 0));
}

/* A line holds an IID, or an FID and an IID, or what a header such as "#IID" says. */
static ock_status read_list(const char *path, ock_frame *list, ock_error *error)
{
    OCK_SCOPED(ock_lines, lines);
    OCK_SCOPED(ock_dictionary, families);
    OCK_TRY(ock_lines_open(path, &lines, error));
    ock_table *table = &list->table;
    list->source = path;
    ock_table_add_field(table, "FID", OCK_TEXT, NULL);
    ock_table_add_field(table, "IID", OCK_TEXT, NULL);
    const ock_cell *words = lines.words;
    for (size_t place = OCK_NONE; ock_lines_next(&lines);) { /* that of the IID */
        if (place == OCK_NONE) {
            const bool iid_first = ock_word_is(words[0], "#IID") || ock_word_is(words[0], "IID");
            place = !iid_first && lines.count > 1;
            if (iid_first || ock_word_is(words[0], "#FID") || ock_word_is(words[0], "FID"))
                continue;
        }
        if (lines.count <= place)
            return OCK_FAIL(error, "%s line %zu has no IID after its FID; add it", path,
                            lines.number);
        ock_table_add_rows(table, 1);
        OCK_CHECK_MEMORY(table, error);
        const ock_cell family = place ? words[0] : ock_word_of("0"), own = words[place];
        ock_field *fields = table->fields;
        fields[0].values[table->rows - 1] =
            ock_shared_label(table, &fields[0], &families, family.text, family.length);
        fields[1].values[table->rows - 1] =
            ock_field_add_label(table, &fields[1], own.text, own.length);
    }
    OCK_CHECK_MEMORY(table, error);
    return table->rows ? OCK_OK : OCK_FAIL(error, "%s lists no sample; add some", path);
}

ock_status ock_choose_samples(const char *path, ock_frame *frame, ock_error *error)
{
    OCK_SCOPED(ock_frame, list);
    if (!ock_ids_of(frame).individual)
        return OCK_MISUSE(error, "--samples needs IDs, and %s has none", frame->source);
    OCK_TRY(read_list(path, &list, error));
    size_t *partners = OCK_NEW(&list.table.arena, size_t, list.table.rows);
    bool *excluded = OCK_NEW(&frame->table.arena, bool, frame->table.rows);
    if (!partners || !excluded)
        return OCK_NO_MEMORY(error);
    OCK_TRY(ock_match_samples(ock_ids_of(frame), ock_ids_of(&list), true, partners, error));
    memset(excluded, true, frame->table.rows);
    size_t kept = 0, strangers = 0;
    for (size_t row = 0; row < list.table.rows; row++) {
        strangers += partners[row] == OCK_NONE;
        if (partners[row] == OCK_NONE)
            continue;
        kept += excluded[partners[row]];
        excluded[partners[row]] = false;
    }
    frame->excluded = excluded;
    OCK_FRAME_NOTE(frame, "--samples keeps %zu of %zu samples; %zu more are only in %s.", kept,
                   frame->table.rows, strangers, path);
    return OCK_OK;
}

const double *ock_sex_of(const ock_frame *frame)
{
    const ock_field *field = ock_find_any_case(&frame->table, "SEX");
    bool any = false;
    for (size_t row = 0; field && field->type == OCK_REAL && row < frame->table.rows; row++) {
        const double sex = field->values[row];
        if (!isnan(sex) && sex != 1 && sex != 2)
            return NULL;
        any |= !isnan(sex);
    }
    return any ? field->values : NULL;
}
