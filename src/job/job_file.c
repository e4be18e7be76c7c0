#include "job/job_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "base/caller.h"
#include "base/paths.h"
#include "job/values.h"

enum { MOST_BYTES = 16 << 20, MOST_DEPTH = 8, MOST_ALIASES = 100, MOST_EXPANDED = 64 << 20 };

typedef struct {
    const ock_yaml_target *target;
    yaml_document_t document;
    bool seen[OCK_MAX_OPTIONS];
    size_t expanded; /* bytes of text taken from the document, aliases counted each time */
} loader;

/* What pasting from a web page or a word processor leaves in a job. */
static const char *likely_cause(const yaml_parser_t *parser)
{
    const char *text = (const char *)parser->input.string.start;
    const size_t size = (size_t)(parser->input.string.end - parser->input.string.start);
    const char *at = parser->buffer.pointer ? (const char *)parser->buffer.pointer : "";
    if (*at == '\t')
        return "; indent with spaces, not tabs";
    if (*at == '`')
        return "; remove any line of backquotes, and put a value that starts with one in quotes";
    if (memmem(text, size, "\xC2\xA0", 2))
        return "; the file holds a no-break space, so retype that as a plain one";
    return "";
}

static ock_status syntax_error(const yaml_parser_t *parser, const char *source, ock_error *error)
{
    if (parser->error == YAML_READER_ERROR)
        return OCK_MISUSE(error, "%s, byte %zu: %s; save the job as UTF-8 text", source,
                          parser->problem_offset + 1, parser->problem);
    return OCK_MISUSE(error, "%s line %zu: not valid YAML: %s%s", source,
                      parser->problem_mark.line + 1, parser->problem ? parser->problem : "?",
                      likely_cause(parser));
}

/* libyaml's loader is quadratic in depth and in anchors, so its events are counted first. */
static ock_status check_events(yaml_parser_t *parser, const char *source, ock_error *error)
{
    size_t depth = 0, links = 0, documents = 0;
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return syntax_error(parser, source, error);
        type = event.type;
        const bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        /* Every kind of event that has an anchor holds it first. */
        links += (opens || type == YAML_SCALAR_EVENT || type == YAML_ALIAS_EVENT) &&
                 event.data.alias.anchor;
        documents += opens && depth == 0;
        depth += opens;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        yaml_event_delete(&event);
        if (depth > MOST_DEPTH || links > MOST_ALIASES)
            return OCK_MISUSE(error, "%s: past the limit of %d levels of nesting, or %d aliases",
                              source, MOST_DEPTH, MOST_ALIASES);
        if (documents > 1)
            return OCK_MISUSE(error, "%s holds several jobs; give each its own file", source);
    }
    return OCK_OK;
}

static ock_status text_of(loader *load, int index, const char **text, ock_error *error)
{
    const yaml_node_t *node = yaml_document_get_node(&load->document, index);
    if (node->type != YAML_SCALAR_NODE)
        return OCK_MISUSE(error, "expected a single value, not a list or a mapping");
    load->expanded += node->data.scalar.length + 16;
    if (load->expanded > MOST_EXPANDED)
        return OCK_MISUSE(error, "aliases expand the job past the limit of %d MB",
                          MOST_EXPANDED >> 20);
    *text = (const char *)node->data.scalar.value;
    return OCK_OK;
}

/* Appends a value or a list of values in YAML's flow style. */
static ock_status flatten_value(loader *load, int index, ock_buffer *flat, ock_error *error)
{
    const yaml_node_t *node = yaml_document_get_node(&load->document, index);
    const bool is_list = node->type == YAML_SEQUENCE_NODE;
    const int *first = is_list ? node->data.sequence.items.start : &index;
    const int *end = is_list ? node->data.sequence.items.top : first + 1;
    ock_buffer_print(flat, "%s", is_list ? "[" : "");
    for (const int *item = first; item < end; item++) {
        const char *text = NULL;
        OCK_TRY(text_of(load, *item, &text, error));
        ock_buffer_print(flat, "%s", item > first ? ", " : "");
        ock_yaml_quote(text, flat);
    }
    ock_buffer_print(flat, "%s", is_list ? "]" : "");
    return OCK_OK;
}

/* A method's own settings are kept as one line of YAML until the method is set up. */
static ock_status flatten_mapping(loader *load, const yaml_node_t *node, ock_buffer *flat,
                                  ock_error *error)
{
    const yaml_node_pair_t *first = node->data.mapping.pairs.start;
    ock_buffer_print(flat, "{");
    for (const yaml_node_pair_t *pair = first; pair < node->data.mapping.pairs.top; pair++) {
        ock_buffer_print(flat, "%s", pair > first ? ", " : "");
        OCK_TRY(flatten_value(load, pair->key, flat, error));
        ock_buffer_print(flat, ": ");
        OCK_TRY(flatten_value(load, pair->value, flat, error));
    }
    ock_buffer_print(flat, "}");
    return OCK_OK;
}

static ock_status copy_item(loader *load, const ock_option *option, int index, const char **item,
                            ock_error *error)
{
    const yaml_node_t *node = yaml_document_get_node(&load->document, index);
    OCK_SCOPED(ock_buffer, flat);
    const char *text = NULL;
    if (node->type == YAML_MAPPING_NODE && option->group == OCK_GROUP_STUDIES) {
        OCK_TRY(flatten_mapping(load, node, &flat, error));
        OCK_CHECK_MEMORY(&flat, error);
        text = ock_buffer_text(&flat);
    } else if (node->type == YAML_SEQUENCE_NODE && strcmp(option->name, "coefficients") == 0) {
        OCK_TRY(flatten_value(load, index, &flat, error));
        OCK_CHECK_MEMORY(&flat, error);
        text = ock_buffer_text(&flat);
    } else {
        OCK_TRY(text_of(load, index, &text, error));
    }
    *item = ock_arena_string(load->target->arena, text, strlen(text));
    return *item ? OCK_OK : OCK_NO_MEMORY(error);
}

static ock_status set_list(loader *load, const ock_option *option, const yaml_node_t *node,
                           ock_error *error)
{
    const int *first = node->data.sequence.items.start;
    const size_t count = (size_t)(node->data.sequence.items.top - first);
    const char **items = OCK_NEW(load->target->arena, const char *, count);
    OCK_CHECK_MEMORY(load->target->arena, error);
    for (size_t i = 0; i < count; i++)
        OCK_TRY(copy_item(load, option, first[i], &items[i], error));
    return ock_option_set_list(load->target->job, option, (ock_names){count, items},
                               load->target->arena, error);
}

static bool is_null(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    return text[0] == '\0' || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}

static ock_status set_value(loader *load, const ock_option *option, int index, ock_error *error)
{
    const ock_yaml_target *target = load->target;
    const yaml_node_t *node = yaml_document_get_node(&load->document, index);
    if (is_null(node))
        return OCK_OK;
    if (node->type == YAML_SEQUENCE_NODE && !option->several)
        return set_list(load, option, node, error);
    const bool is_list = node->type == YAML_SEQUENCE_NODE;
    const int *first = is_list ? node->data.sequence.items.start : &index;
    const int *end = is_list ? node->data.sequence.items.top : first + 1;
    const char *slash = strrchr(target->source, '/');
    OCK_SCOPED(ock_buffer, value);
    for (const int *item = first; item < end; item++) {
        const char *text = NULL;
        OCK_TRY(copy_item(load, option, *item, &text, error));
        if (item > first)
            ock_buffer_print(&value, "%c", OCK_PATH_SEPARATOR);
        if (option->kind == OCK_OPTION_PATH && slash && text[0] != '/' && strcmp(text, "-") != 0)
            ock_buffer_print(&value, "%.*s/", (int)(slash - target->source), target->source);
        ock_buffer_print(&value, "%s", text);
    }
    OCK_CHECK_MEMORY(&value, error);
    return ock_option_set(target->job, option, ock_buffer_text(&value), target->arena, error);
}

/* As any other path, an @FILE in a list of columns is relative to the job file. */
static ock_status locate_list_files(const ock_yaml_target *target, const ock_option *option,
                                    ock_error *error)
{
    const char *slash = strrchr(target->source, '/');
    if (!slash || option->kind != OCK_OPTION_NAMES || option->group != OCK_GROUP_COLUMNS)
        return OCK_OK;
    ock_names *list = (ock_names *)((char *)target->job + option->offset);
    const char **items = OCK_NEW(target->arena, const char *, list->count);
    for (size_t i = 0; items && i < list->count; i++) {
        items[i] = list->items[i];
        if (items[i][0] == '@' && items[i][1] != '/' && list != &target->job->roles.reference)
            items[i] = ock_arena_format(target->arena, "@%.*s/%s", (int)(slash - target->source),
                                        target->source, items[i] + 1);
    }
    OCK_CHECK_MEMORY(target->arena, error);
    list->items = items;
    return OCK_OK;
}

static ock_status set_pair(loader *load, const yaml_node_pair_t *pair, ock_error *error)
{
    const char *key = NULL;
    const ock_option *option = NULL;
    OCK_TRY(text_of(load, pair->key, &key, error));
    if (load->target->label && (strcasecmp(key, "name") == 0 || strcasecmp(key, "label") == 0))
        return *load->target->label
                   ? OCK_MISUSE(error, "\"name\" is given twice; keep one")
                   : copy_item(load, ock_options, pair->value, load->target->label, error);
    OCK_TRY(ock_option_find(key + strspn(key, "-"), &option, error));
    if (load->seen[option - ock_options])
        return OCK_MISUSE(error, "\"%s\" is given twice; keep one", option->name);
    load->seen[option - ock_options] = true;
    OCK_TRY(set_value(load, option, pair->value, error));
    return locate_list_files(load->target, option, error);
}

static ock_status set_pairs(loader *load, ock_error *error)
{
    const yaml_node_t *root = yaml_document_get_root_node(&load->document);
    if (!root || root->type != YAML_MAPPING_NODE)
        return OCK_MISUSE(error, "%s is not a job: expected lines such as \"command: subset\"",
                          load->target->source);
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        const ock_status status = set_pair(load, pair, error);
        if (status != OCK_OK) {
            const yaml_node_t *key = yaml_document_get_node(&load->document, pair->key);
            ock_error_prefix(error, "%s line %zu: ", load->target->source,
                             key->start_mark.line + 1);
            return status;
        }
    }
    return OCK_OK;
}

static ock_status start_parser(yaml_parser_t *parser, const char *text, size_t size,
                               ock_error *error)
{
    if (!yaml_parser_initialize(parser))
        return OCK_NO_MEMORY(error);
    yaml_parser_set_input_string(parser, (const unsigned char *)text, size);
    return OCK_OK;
}

ock_status ock_yaml_apply(const ock_yaml_target *target, const char *text, size_t size,
                          ock_error *error)
{
    __attribute__((cleanup(yaml_parser_delete))) yaml_parser_t counter = {0}, parser = {0};
    OCK_TRY(start_parser(&counter, text, size, error));
    OCK_TRY(check_events(&counter, target->source, error));
    OCK_TRY(start_parser(&parser, text, size, error));
    loader load = {.target = target};
    if (!yaml_parser_load(&parser, &load.document))
        return syntax_error(&parser, target->source, error);
    const ock_status status = set_pairs(&load, error);
    yaml_document_delete(&load.document);
    return status;
}

ock_status ock_job_load(ock_job *job, const char *path, ock_error *error)
{
    OCK_REQUIRE(job && path, error);
    OCK_USE_C_LOCALE();
    OCK_SCOPED(ock_arena, scratch);
    char *text = OCK_NEW(&scratch, char, MOST_BYTES + 1);
    OCK_CHECK_MEMORY(&scratch, error);
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    const int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return OCK_MISUSE(error, "cannot read the job file %s: %s", path, strerror(cause));
    if (size > MOST_BYTES)
        return OCK_MISUSE(error, "%s is past a job file's limit of %d MB", path, MOST_BYTES >> 20);
    job->job_file = ock_arena_string(&job->arena, path, strlen(path)); /* never to be overwritten */
    const ock_yaml_target target = {.job = job, .arena = &job->arena, .source = path};
    return ock_yaml_apply(&target, text, size, error);
}
