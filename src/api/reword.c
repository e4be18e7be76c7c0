/* The engine's messages name options as the command line does. This spells them as arguments of a
 * function. Text in double quotes is the user's, and is left alone. */
#include <ctype.h>
#include <stdlib.h>

#include "base/caller.h"
#include "base/util.h"
#include "job/commands.h"
#include "job/options.h"

typedef struct {
    const char *equals, *yes, *no;
    const char *renamed[2]; /* an option whose name is taken, and the argument for it */
    const char *table[2], *command[2], *help; /* what goes before and after a name */
} spelling;

static const spelling spellings[] = {
    [OCK_LANGUAGE_PYTHON] = {"=",
                             "True",
                             "False",
                             {"lambda", "lambda_"},
                             {"tables[\"", "\"]"},
                             {"ockham.", "()"},
                             "ockham.options()"},
    [OCK_LANGUAGE_R] = {" = ",
                        "TRUE",
                        "FALSE",
                        {"method", "selector"},
                        {"$tables$", ""},
                        {"method = \"", "\""},
                        "ockham_options()"},
};

static const char name_letters[] = "abcdefghijklmnopqrstuvwxyz0123456789-_";

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static bool is_among(const char *text, size_t length, const char *const *words)
{
    while (words && *words && !is_word(text, length, *words))
        words++;
    return words && *words;
}

/* The option that `text` starts with, as --name or -l, or NULL. */
static const ock_option *option_at(const char *text, size_t *length)
{
    *length = strspn(text, name_letters);
    for (size_t i = 0; i < ock_option_count && *length >= 2; i++) {
        const ock_option *option = &ock_options[i];
        if (text[1] == '-' ? is_word(text + 2, *length - 2, option->name)
                           : *length == 2 && text[1] == option->letter)
            return option;
    }
    return NULL;
}

static void put_argument(const ock_option *option, const spelling *as, ock_buffer *out)
{
    const char *name = option->letter == 'y'                       ? "y"
                       : strcmp(option->name, as->renamed[0]) == 0 ? as->renamed[1]
                                                                   : option->name;
    for (; *name; name++)
        ock_buffer_put(out, *name == '-' ? "_" : name, 1);
}

/* Without the punctuation that ends a clause. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, " \n)`;");
    while (length > 0 && strchr(",.:?", text[length - 1]))
        length--;
    return length;
}

/* Each of these writes what starts at `text`, and returns what follows it. */

static const char *put_flag(const ock_option *option, const char *text, const spelling *as,
                            ock_buffer *out)
{
    const size_t length = text[0] == '=' ? word_length(text) : 0;
    put_argument(option, as, out);
    ock_buffer_print(out, "%s%s", as->equals, is_word(text, length, "=false") ? as->no : as->yes);
    return text + length;
}

/* Whether the word before `text` introduces an example, as in "pass --drop age". */
static bool follows_advice(const char *start, const char *text)
{
    static const char *const verbs[] = {"pass", "or", "with", "try", "use", NULL};
    const char *word = text - (text > start);
    while (word > start && isalpha((unsigned char)word[-1]))
        word--;
    return text > start && is_among(word, (size_t)(text - 1 - word), verbs);
}

static bool is_users_word(const ock_option *option, const char *word, size_t length)
{
    static const char *const prose[] = {"a",  "and", "as", "for", "if",   "in", "instead", "is",
                                        "it", "on",  "or", "the", "then", "to", "with",    NULL};
    return (option->kind == OCK_OPTION_NAMES || option->kind == OCK_OPTION_TEXT) && length > 0 &&
           !strchr("-(\"'", *word) && (!word[length] || !is_among(word, length, prose));
}

/* The next word is the option's value if it is one of its choices, a number or a placeholder, or
 * if it completes a piece of advice. */
static const char *put_option(const ock_option *option, const char *text, bool is_advice,
                              const spelling *as, ock_buffer *out)
{
    if (option->kind == OCK_OPTION_FLAG)
        return put_flag(option, text, as, out);
    const char *value = text + (text[0] == ' ');
    const size_t length = value > text ? word_length(value) : 0;
    if (length > 0 && strcmp(option->name, "table") == 0) {
        ock_buffer_print(out, "%s%.*s%s", as->table[0], (int)length, value, as->table[1]);
        return value + length;
    }
    const bool is_placeholder = option->placeholder && is_word(value, length, option->placeholder);
    const bool is_string = is_among(value, length, option->words) ||
                           (is_advice && !is_placeholder && is_users_word(option, value, length));
    const bool has_value =
        is_string || (length > 0 && (isdigit((unsigned char)*value) ||
                                     isupper((unsigned char)*value) || *value == '\''));
    ock_buffer_print(out, "%s", has_value ? "" : "`");
    put_argument(option, as, out);
    ock_buffer_print(out, "%s", has_value ? as->equals : "`");
    if (!is_string)
        return has_value ? value : text;
    ock_buffer_print(out, "\"%.*s\"%s", (int)length, value,
                     strncmp(value + length, " --", strlen(" --")) == 0 ? "," : "");
    return value + length;
}

/* A command in backquotes; NULL if there is none. */
static const char *put_command(const char *text, const spelling *as, ock_buffer *out)
{
    static const char opening[] = "`ockham ", help[] = "--help";
    const char *end = strncmp(text, opening, strlen(opening)) == 0 ? strchr(text + 1, '`') : NULL;
    if (!end)
        return NULL;
    const char *name = text + strlen(opening);
    if (is_word(end - strlen(help), strlen(help), help))
        ock_buffer_print(out, "%s", as->help);
    else if (is_among(name, (size_t)(end - name), ock_command_names))
        ock_buffer_print(out, "%s%.*s%s", as->command[0], (int)(end - name), name, as->command[1]);
    else
        return NULL;
    return end + 1;
}

static bool starts_own_option(const char *start, const char *text)
{
    static const char foreign[] = "plink2 ";
    const size_t before = (size_t)(text - start), length = strlen(foreign);
    return text[0] == '-' && (before == 0 || strchr(" (\n", text[-1])) &&
           !(before >= length && is_word(text - length, length, foreign));
}

ock_status ock_reword(const char *text, ock_language language, char **reworded, ock_error *error)
{
    OCK_REQUIRE(text && reworded && (size_t)language < OCK_COUNT(spellings), error);
    OCK_USE_C_LOCALE();
    OCK_SCOPED(ock_buffer, out);
    const spelling *as = &spellings[language];
    bool quoted = false;
    for (const char *at = text; *at;) {
        size_t length = 0;
        const ock_option *option =
            !quoted && starts_own_option(text, at) ? option_at(at, &length) : NULL;
        const char *next = option
                               ? put_option(option, at + length, follows_advice(text, at), as, &out)
                           : quoted ? NULL
                                    : put_command(at, as, &out);
        if (!next) {
            quoted = *at != '\n' && quoted != (*at == '"');
            ock_buffer_put(&out, at, 1);
        }
        at = next ? next : at + 1;
    }
    *reworded = out.failed ? NULL : strdup(ock_buffer_text(&out));
    return *reworded ? OCK_OK : OCK_NO_MEMORY(error);
}
