#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/random.h"
#include "input/read.h"
#include "support/check.h"

static char path[] = "/tmp/ockham-csv-XXXXXX";

static void save(const char *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write\n");
}

/* Adds a gzip member that holds `count` copies of the text. */
static void save_zipped(const char *mode, const char *text, size_t count)
{
    gzFile file = gzopen(path, mode);
    while (count--)
        gzputs(file, text);
    assert_int_equal(gzclose(file), Z_OK);
}

static ock_status read_text(const char *text, const ock_read_options *options, ock_frame *frame)
{
    save(text, strlen(text));
    return ock_read_frame(path, options, frame, &test_error);
}

/* Each field as name=values, with text in quotes and logicals as T and F. */
static void assert_frame(const ock_frame *frame, const char *expected)
{
    OCK_SCOPED(ock_buffer, found);
    for (size_t f = 0; f < frame->table.field_count; f++) {
        const ock_field *field = &frame->table.fields[f];
        ock_buffer_print(&found, "%s%s=", f ? " " : "", field->name);
        for (size_t row = 0; row < frame->table.rows; row++) {
            const double value = field->values[row];
            ock_buffer_print(&found, "%s", row ? "," : "");
            if (isnan(value))
                ock_buffer_print(&found, "NA");
            else if (field->type == OCK_TEXT)
                ock_buffer_print(&found, "'%s'", ock_field_text(field, row));
            else if (field->type == OCK_FLAG)
                ock_buffer_print(&found, "%s", value != 0 ? "T" : "F");
            else
                ock_buffer_print(&found, "%.15g", value);
        }
    }
    assert_string_equal(ock_buffer_text(&found), expected);
}

static void assert_reads_with(ock_read_options options, const char *text, const char *expected)
{
    OCK_SCOPED(ock_frame, frame);
    require(read_text(text, &options, &frame) == OCK_OK, "%s\n%s\n", text, test_error.message);
    assert_frame(&frame, expected);
}

static void assert_reads(const char *text, const char *expected)
{
    assert_reads_with((ock_read_options){0}, text, expected);
}

static void assert_saved_is_refused(const char *words)
{
    OCK_SCOPED(ock_frame, frame);
    assert_refused(ock_read_frame(path, NULL, &frame, &test_error), words);
}

static void files_as_people_save_them_give_one_table(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "x,g,y\n0.5,a,1\n-2,b,NA\n3.25,a,1000\n",
        "x,g,y\r\n0.5,a,1\r\n-2,b,\r\n3.25,a,1e3",
        "x,g,y\r0.5,a,1\r-2,b,.\r3.25,a,+1000.\r",
        "x,g,y\r\r\n.5,a,1\n-2,b,#N/A\r3.25,a,1.0E+03\r\n\x1A",
        "\xEF\xBB\xBF\"x\",\"g\",\"y\"\n\"0.5\",\"a\",\"1\"\n\"-2\",\"b\",\"\"\n3.25,a,\"1,000\"\n",
        "x;g;y\n0,5;a;1\n-2;b;NaN\n3,25;a;1.000\n",
        "sep=;\nx;g;y\n0.5;a;1\n-2;b;n/a\n3.25;a;1'000\n",
        "x,g,y\n\"0,5\",a,1\n-2,b,NA\n\"3,25\",a,1000\n",
        "x\tg\ty\n0,5\ta\t1\n-2\tb\t\n3,25\ta\t1 000\n",
        "x|g|y\n0.5|a|1\n-2|b|NULL\n3.25|a|1000\n",
        "    x  g     y\n  0.5  a     1 \n   -2  b    NA\n 3.25\t\"a\"  1000\n",
        "x\t\tg\ty\n0.5\ta\t\t\t1\n-2\tb\tNA\n3.25\ta\t\t\t\t1000\n",
        " x , g , y \n 0.5 , \" a\" , 1 \n\u22122, b\xC2\xA0, NA\n3.25, a, 1000\n",
        "Trial 4\nSaved on 2 May, by Ann\n\nx,g,y\n0.5,a,1\n-2,b,NA\n3.25,a,1000\n",
        "Trial;;\n;;\nx;g;y\n0,5;a;1\n;;\n-2;b;\n3,25;a;1000\n;;\n\"\";\"\";\"\"\n",
        "The third trial\nx g y\n0.5 a 1\n-2 b NA\n3.25 a 1000\n",
        "# a \"note\n#b,c,d\nx,g,y\n0.5,a,1\n# 1,2,3\n#note\n-2,b,NA\n \n3.25,a,1000\n#end,,\n",
        "# made by a script\n# x,g,y\n0.5,a,1\n-2,b,nan\n3.25,a,1000\n",
        "x,g,y,\n0.5,a,1,\n-2,b,,\n3.25,a,1000,\n",
        "x,g,y\n0.5,a,1,\n-2,b,,\n3.25,a,1000,,\n",
        "x,g,y,,\n0.5,a,1\n-2,b,\n3.25,a,1000\n",
        ",x,g,,y\n,0.5,a,,1\n,-2,b,,\n,3.25,a,,1000\n",
    };
    for (size_t t = 0; t < OCK_COUNT(texts); t++)
        assert_reads(texts[t], "x=0.5,-2,3.25 g='a','b','a' y=1,NA,1000");
}

static void text_keeps_its_characters(void **state)
{
    (void)state;
    assert_reads("\"a,\"\"b\"\"\",体重\n\"two\r\nlines\",1\n5'11\",2\n#7,3\n#N/A,4\nNone,5\n",
                 "a,\"b\"='two\nlines','5'11\"','#7',NA,'None' 体重=1,2,3,4,5");
    assert_reads("a,b\n1.50,\"1,2\"\n1O.5,3\n", "a='1.50','1O.5' b='1,2','3'");
    assert_reads("name\nAnn Lee\nBo\nCy\nDi\n", "name='Ann Lee','Bo','Cy','Di'");
    assert_reads("0,1\n5,Inf\n6,-inf\n", "0=5,6 1=inf,-inf");
    const char *const ids[] = {"IID"};
    assert_reads_with((ock_read_options){.as_text = {1, ids}}, "#FID IID y\n1 007 2\n1 7 3\n",
                      "FID=1,1 IID='007','7' y=2,3");
}

static void logicals_are_flags_but_yes_and_no_are_levels(void **state)
{
    (void)state;
    assert_reads("a,b,c,d\nTRUE,Yes,yes,F\nFalse,No,Yes,M\nyes,NA,NO,F\n",
                 "a=T,F,T b='Yes','No',NA c=T,T,F d='F','M','F'");
}

static void row_names_and_lines_are_recorded(void **state)
{
    (void)state;
    static const char *const texts[] = {"\"\",x,y\n\n\"a\nb\",1,2\nc,3,4\n",
                                        "x,y\n\n\"a\nb\",1,2\nc,3,4\n",
                                        "Title\n  x y\n\"a\nb\" 1 2\nc 3 4\n"};
    for (size_t t = 0; t < OCK_COUNT(texts); t++) {
        OCK_SCOPED(ock_frame, frame);
        assert_ok(read_text(texts[t], NULL, &frame));
        assert_frame(&frame, "='a\nb','c' x=1,3 y=2,4");
        assert_true(frame.has_row_names && frame.lines[0] == 3 && frame.lines[1] == 5);
    }
}

static void each_fault_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "is empty"},
        {"a,b\n\n", "no rows of data"},
        {"a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 fields"},
        {"a b c\n1 2 3\n4 5 \n6 7 8\n", "line 3 has 2 fields"},
        {"a,b\n1,2\n3,4\n5,6,7\n8,9\n", "line 4 has 3 fields"},
        {"a,b,a\n1,2,3\n", "columns 1 and 3 are both named \"a\""},
        {"a,,c\n1,2,3\n", "column 2 has no name"},
        {"a,b\n1,5,2\n1,7,3\n", "no row name"},
        {"a,b\n0.5,2,\n1.5,3,x\n", "a measurement"},
        {"1.5,2\n3,4\n", "--skip 0"},
        {"a,b\nx,1,2,3\ny,4,5,6\n", "no line above it has a name for each"},
        {"mass,length\nkg,cm\n1,2\n3,4\n", "--skip 1"},
        {"a,b\n1,\"x\n2,y\n", "line 2: a quote"},
        {"a,b\n1,\"x\n2,\"y\"\n3,z\n", "line 2: a quote"},
        {"a;b\n2;1.250\n3;12.500\n", "line 2, column \"b\": \"1.250\" could be 1.25 or 1250"},
        {"a\tb\n2\t1,250\n", "--decimal"},
        {"a,b;c\nd,e;g\n", "--separator"},
        {"a,caf\xE9\n1,2\n", "line 1 is not valid UTF-8; pass the file's --encoding"},
        {"a,b\n1,x\n2,\xED\xA0\x80\n", "line 3 is not valid UTF-8"},
        {"\xFF\xFE"
         "a",
         "--encoding UTF-16"},
        {"PK\3\4", "save the table as CSV"},
        {"id,x\na,1\nb,2.5\nTotal,3.5\n", "line 4: \"Total\" holds the sum"},
        {"id,x\na,1\nb,2.5\nMean,1.75\n", "line 4: \"Mean\" holds the mean"},
        {"Study,site 3,2020\ny,x,z\n1,2,3\n", "lines 1 and 2 both look like a header"},
    };
    for (size_t c = 0; c < OCK_COUNT(cases); c++) {
        save(cases[c][0], strlen(cases[c][0]));
        assert_saved_is_refused(cases[c][1]);
    }
    save("a,b\n1,2\0\n", 9);
    assert_saved_is_refused("line 2 holds a zero byte");
    save("a,b\n1,\"\0\"\n", 10);
    assert_saved_is_refused("line 2 holds a zero byte");
}

static void options_settle_what_is_unclear(void **state)
{
    (void)state;
    assert_reads_with((ock_read_options){.decimal = "."}, "a;b\n2;1.250\n", "a=2 b=1.25");
    assert_reads_with((ock_read_options){.decimal = "comma"}, "a;b\n2;1.250\n", "a=2 b=1250");
    assert_reads_with((ock_read_options){.separator = ";"}, "a,b;c\nd,e;g\n", "a,b='d,e' c='g'");
    assert_reads_with((ock_read_options){.has_skip = true, .skip = 1}, "a,b\nc,d\n1,2\n",
                      "c=1 d=2");
    assert_reads_with((ock_read_options){.has_skip = true}, "400,410\n1,2\n", "400=1 410=2");
    assert_reads_with((ock_read_options){.encoding = "windows-1252"}, "\x80,b\n1,2\n", "€=1 b=2");

    OCK_SCOPED(ock_frame, frame);
    save("\xFF\xFE"
         "a\0\n\0"
         "7\0",
         8);
    assert_ok(ock_read_frame(path, &(ock_read_options){.encoding = "UTF-16"}, &frame, &test_error));
    assert_frame(&frame, "a=7");
    const ock_read_options wrong[] = {
        {.encoding = "nonesuch"}, {.separator = "ab"}, {.decimal = ";"}};
    for (size_t w = 0; w < OCK_COUNT(wrong); w++) {
        OCK_SCOPED(ock_frame, none);
        assert_int_equal(read_text("a\n1\n", &wrong[w], &none), OCK_USAGE);
    }
}

static void gzip_is_read_whole_or_refused(void **state)
{
    (void)state;
    OCK_SCOPED(ock_frame, frame);
    save_zipped("wb", "a,b\n1,", 1);
    save_zipped("ab", "2\n3,4\n", 1);
    assert_ok(ock_read_frame(path, NULL, &frame, &test_error));
    assert_frame(&frame, "a=1,3 b=2,4");
    assert_int_equal(truncate(path, 45), 0);
    assert_saved_is_refused("truncated");
}

static void input_past_a_limit_is_refused(void **state)
{
    (void)state;
    OCK_SCOPED(ock_buffer, text);
    for (size_t column = 0; column <= 5000000; column++)
        ock_buffer_put(&text, "a,", 2);
    save(text.data, text.size);
    assert_saved_is_refused("the limit is 5000000");

    text.data[1 << 20] = '\0';
    memset(text.data, '\n', 1 << 20);
    save_zipped("wb", text.data, 130);
    assert_saved_is_refused("the limit for gzip");

    save("a", 1);
    assert_int_equal(truncate(path, 129 << 20), 0);
    assert_saved_is_refused("a line of over 128 MiB");
}

static void print_random_number(ock_random *random, size_t kind, ock_buffer *text)
{
    static const char *const hard[] = {"-0",
                                       "0e999999999999",
                                       "9007199254740993",
                                       "1e23",
                                       "4.9e-324",
                                       "9007199254740992.9999",
                                       "4503599627370497.5",
                                       "2.2250738585072011e-308",
                                       "1.8e308",
                                       "9007199254740993.00000000000000000000000001",
                                       "0.00000000000000000000012",
                                       "-.0",
                                       "9999999999999999999999",
                                       "18446744073709551616",
                                       "1.00000000000000011102230246251565"};
    const int digits = 1 + (int)ock_random_below(random, 21);
    const double size =
        pow(10, (double)ock_random_below(random, kind == 3 ? 600 : 16) - (kind == 3 ? 300 : 4));
    const double value = (ock_random_uniform(random) - 0.5) * size;
    const long double midway = ((long double)value + nextafter(value, 0)) / 2;
    if (kind == 0)
        ock_buffer_print(text, "%s", hard[ock_random_below(random, OCK_COUNT(hard))]);
    else if (kind == 1)
        ock_buffer_print(text, "%.*f", digits - 1, value);
    else if (kind <= 3)
        ock_buffer_print(text, "%.*g", digits, value);
    else
        ock_buffer_print(text, "%.*Lg", kind == 4 ? 19 : kind == 5 ? 22 : 900, midway);
}

static void numbers_round_as_strtod_does(void **state)
{
    (void)state;
    enum { ROWS = 40003, KINDS = 7 };
    OCK_SCOPED(ock_buffer, text);
    OCK_SCOPED(ock_buffer, expected);
    OCK_SCOPED(ock_frame, frame);
    ock_random random = ock_random_stream(1, "numbers", 0);
    ock_buffer_print(&text, "a,b,c,d,e,f,g\n");
    for (size_t cell = 0; cell < (size_t)ROWS * KINDS; cell++) {
        const size_t start = text.size;
        print_random_number(&random, cell % KINDS, &text);
        const double value = strtod(text.data + start, NULL);
        OCK_PUT(&expected, value);
        ock_buffer_put(&text, cell % KINDS + 1 < KINDS ? "," : "\n", 1);
    }
    assert_ok(read_text(text.data, &(ock_read_options){.threads = 2}, &frame));
    assert_int_equal(frame.table.rows, ROWS);
    for (size_t cell = 0; cell < (size_t)ROWS * KINDS; cell++)
        assert_memory_equal(&frame.table.fields[cell % KINDS].values[cell / KINDS],
                            expected.data + cell * sizeof(double), sizeof(double));
}

/* Most line ends lie inside quotes, and the last column shows its word only at the very end. */
static void threads_agree_on_a_long_awkward_file(void **state)
{
    (void)state;
    enum { ROWS = 150000, LEVELS = 1000 };
    OCK_SCOPED(ock_buffer, text);
    ock_buffer_print(&text, "x,note,late\r\n");
    for (size_t row = 0; row < ROWS; row++)
        ock_buffer_print(&text, "%zu,\"n%zu\n1,\"\"2\n\n,\",%s\r\n", row, row % LEVELS,
                         row + 1 < ROWS ? "1.50" : "<0.1");
    for (int threads = 1; threads <= 3; threads += 2) {
        OCK_SCOPED(ock_frame, frame);
        assert_ok(read_text(text.data, &(ock_read_options){.threads = threads}, &frame));
        const ock_field *fields = frame.table.fields;
        assert_int_equal(frame.table.rows, ROWS);
        for (size_t row = 0; row < ROWS; row++)
            assert_true(fields[0].values[row] == (double)row &&
                        frame.lines[row] == 2.0 + 4.0 * row &&
                        fields[1].values[row] == (double)(row % LEVELS) &&
                        fields[2].values[row] == (row + 1 == ROWS));
        assert_string_equal(ock_field_text(&fields[1], ROWS - 1), "n999\n1,\"2\n\n,");
        assert_string_equal(ock_field_text(&fields[2], 0), "1.50");
    }
}

/* The IDs start again near the end. The levels differ only around their sixteenth byte. */
static void repeats_among_ids_and_similar_levels_are_told_apart(void **state)
{
    (void)state;
    enum { ROWS = 70000, IDS = 60000, LEVELS = 120 };
    OCK_SCOPED(ock_buffer, text);
    ock_buffer_print(&text, "id,level,gaps\n");
    for (size_t row = 0; row < ROWS; row++) {
        ock_buffer_print(&text,
                         row % 7 ? "p%zu,fourteen bytes%zu," : " \"p%zu\",fourteen bytes%zu ,",
                         row % IDS, row % LEVELS);
        ock_buffer_print(&text, row % 9 ? "p%zu\n" : "NA\n", row);
    }
    for (int threads = 1; threads <= 3; threads += 2) {
        OCK_SCOPED(ock_frame, frame);
        assert_ok(read_text(text.data, &(ock_read_options){.threads = threads}, &frame));
        const ock_field *fields = frame.table.fields;
        for (size_t row = 0, present = 0; row < ROWS; row++)
            assert_true(fields[0].values[row] == (double)(row % IDS) &&
                        fields[1].values[row] == (double)(row % LEVELS) &&
                        (row % 9 ? fields[2].values[row] == (double)present++
                                 : isnan(fields[2].values[row])));
        assert_int_equal(ock_field_label_count(&fields[0]), IDS);
        assert_string_equal(ock_field_text(&fields[0], ROWS - 1), "p9999");
        assert_string_equal(ock_field_text(&fields[2], ROWS - 1), "p69999");
    }
}

static void a_wide_table_is_one_block(void **state)
{
    (void)state;
    enum { ROWS = 19, COLUMNS = 30000 };
    OCK_SCOPED(ock_buffer, text);
    OCK_SCOPED(ock_frame, frame);
    for (size_t row = 0; row <= ROWS; row++)
        for (size_t column = 0; column < COLUMNS; column++)
            ock_buffer_print(&text, "%s%zu%c", row ? "" : "x", column * ROWS + row,
                             column + 1 < COLUMNS ? '\t' : '\n');
    assert_ok(read_text(text.data, NULL, &frame));
    assert_int_equal(frame.table.field_count, COLUMNS);
    for (size_t cell = 0; cell < (size_t)ROWS * COLUMNS; cell++)
        assert_true(frame.table.fields[0].values[cell] == (double)(cell + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them_give_one_table),
        cmocka_unit_test(text_keeps_its_characters),
        cmocka_unit_test(logicals_are_flags_but_yes_and_no_are_levels),
        cmocka_unit_test(row_names_and_lines_are_recorded),
        cmocka_unit_test(each_fault_is_named),
        cmocka_unit_test(options_settle_what_is_unclear),
        cmocka_unit_test(gzip_is_read_whole_or_refused),
        cmocka_unit_test(input_past_a_limit_is_refused),
        cmocka_unit_test(numbers_round_as_strtod_does),
        cmocka_unit_test(threads_agree_on_a_long_awkward_file),
        cmocka_unit_test(repeats_among_ids_and_similar_levels_are_told_apart),
        cmocka_unit_test(a_wide_table_is_one_block),
    };
    close(mkstemp(path));
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
