#include "stages/vcs/generator/content.h"

#include "engine/base/text.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/generator/splitmix.h"

enum {
    SHORTEST_LINE = 16, /* holds the mark of any edit */
    SLACK_BYTES = 256,  /* a statement is written whole, then cut */
    FILE_WORDS = 32,
    GITIGNORE_LINES = 200,
    GITIGNORE_BYTES = 16 * GITIGNORE_LINES,
    IGNORED_FILE_BYTES = 64,
    MILLION = 1000000,
};

static const char *const ignored_folders[] = { "build", "node_modules" };
static const char *const ignored_endings[] = { ".o", ".log" };

/* Of a fixed size, so that copying one takes a single move. */
typedef struct {
    char text[15];
    uint8_t length;
} Token;

/* clang-format off */
#define T(text) { text, sizeof text - 1 }

static const Token words[128] = {
    T("account"), T("action"), T("address"), T("anchor"), T("array"), T("batch"), T("block"), T("border"),
    T("bucket"), T("buffer"), T("bundle"), T("cache"), T("callback"), T("channel"), T("child"), T("chunk"),
    T("client"), T("clock"), T("column"), T("command"), T("config"), T("context"), T("count"), T("cursor"),
    T("data"), T("deadline"), T("decoder"), T("depth"), T("device"), T("digest"), T("domain"), T("driver"),
    T("edge"), T("element"), T("encoder"), T("entry"), T("error"), T("event"), T("factor"), T("field"),
    T("filter"), T("flags"), T("format"), T("frame"), T("graph"), T("group"), T("handle"), T("header"),
    T("height"), T("image"), T("index"), T("input"), T("item"), T("job"), T("journal"), T("key"),
    T("label"), T("layer"), T("layout"), T("length"), T("level"), T("limit"), T("link"), T("list"),
    T("lock"), T("manager"), T("mask"), T("matrix"), T("member"), T("message"), T("method"), T("mode"),
    T("module"), T("name"), T("node"), T("number"), T("object"), T("offset"), T("option"), T("order"),
    T("output"), T("owner"), T("packet"), T("page"), T("parent"), T("parser"), T("path"), T("pattern"),
    T("payload"), T("policy"), T("pool"), T("prefix"), T("query"), T("queue"), T("range"), T("reader"),
    T("record"), T("region"), T("request"), T("result"), T("route"), T("sample"), T("schema"), T("scope"),
    T("segment"), T("server"), T("signal"), T("size"), T("slot"), T("socket"), T("source"), T("stack"),
    T("state"), T("status"), T("stream"), T("symbol"), T("table"), T("target"), T("task"), T("thread"),
    T("timer"), T("token"), T("type"), T("value"), T("vector"), T("width"), T("window"), T("writer"),
};

/* A word goes between each two tokens. */
static const Token statements[8][5] = {
    { T("    "), T(" = "), T("_"), T("("), T(");") },
    { T("    if ("), T("->"), T(" != "), T("->"), T(")") },
    { T("        return "), T("_"), T("("), T(", "), T(");") },
    { T("    "), T("->"), T(" = "), T("->"), T(";") },
    { T("static int "), T("_"), T("(struct "), T(" *"), T(")") },
    { T("        "), T("["), T("] += "), T("."), T(";") },
    { T("    while ("), T(" < "), T(" && !"), T("->"), T(")") },
    { T("    /* The "), T(" of the "), T(" is its "), T(" "), T(". */") },
};

static const Token endings[4] = { T(".c"), T(".h"), T(".cc"), T(".inc") };
/* clang-format on */

/* The few words that one file uses. */
typedef struct {
    uint8_t words[FILE_WORDS];
} Vocabulary;

static char *put_token(char *at, const Token *token)
{
    memcpy(at, token, sizeof *token);
    return at + token->length;
}

static char *put_number(char *at, uint32_t number)
{
    if (number >= 10)
        at = put_number(at, number / 10);
    *at = (char)('0' + number % 10);
    return at + 1;
}

static char *put_statement(char *at, const Vocabulary *vocabulary, uint64_t bits)
{
    const Token *tokens = statements[bits % G_N_ELEMENTS(statements)];
    for (int i = 0; i < 4; i++) {
        bits >>= 12;
        /* The product of two draws makes a few words common and the rest rare. */
        size_t word = (bits & 63) * (bits >> 6 & 63) * FILE_WORDS >> 12;
        at = put_token(put_token(at, &tokens[i]), &words[vocabulary->words[word]]);
    }
    return put_token(at, &tokens[4]);
}

/* Cuts or pads what was written from `line` to `end`, to make a line of `size` bytes. */
static void end_line(char *line, char *end, uint32_t size)
{
    char *last = line + size - 1;
    if (end < last)
        memset(end, ';', last - end);
    if (last[-1] == ' ')
        last[-1] = ';';
    *last = '\n';
}

/* Returns the number of lines after the first, which makes the file unique and is never edited. */
static uint32_t write_original(Content *content, uint32_t file, uint32_t most_lines, const Vocabulary *vocabulary,
                               SplitMix *random)
{
    char *end = put_number(put_token(content->bytes, &(Token)T("// unit ")), file);
    *end++ = '\n';
    uint32_t lines = 0, longest = MAX(SHORTEST_LINE, content->size / 4);
    uint32_t start = end - content->bytes;
    for (uint32_t size; start < content->size && lines + 1 < most_lines; start += size) {
        char *line = content->bytes + start;
        end = put_statement(line, vocabulary, splitmix_next(random));
        size = CLAMP(end - line + 1, SHORTEST_LINE, longest);
        if (start + size + SHORTEST_LINE > content->size)
            size = content->size - start;
        end_line(line, end, size);
        content->line_starts[lines++] = start;
    }
    content->line_starts[lines] = content->size = start;
    return lines;
}

/* The mark at the start of the line sets this version apart from all others of the file. */
static void edit_line(Content *content, uint32_t line, char letter, uint32_t number, const Vocabulary *vocabulary,
                      SplitMix random)
{
    Span span = { content->line_starts[line], content->line_starts[line + 1] - content->line_starts[line] };
    char text[SLACK_BYTES] = { letter };
    char *end = put_number(text + 1, number);
    *end++ = ':';
    end_line(text, put_statement(end, vocabulary, splitmix_next(&random)), span.size);
    memcpy(content->bytes + span.offset, text, span.size);
    content->edited = span;
}

static void fill_text(Content *content, const Tier *tier, Version version)
{
    SplitMix random = splitmix_stream(tier->seed, STREAM_TEXT, version.file);
    /* History edits file 0 most often, so it gets the most lines to blame. */
    content->size = version.file == 0 ? tier->max_size : splitmix_log_uniform(&random, tier->min_size, tier->max_size);
    bool hot = version.file == 0 && tier->hot_lines;
    if (hot)
        content->size = tier->hot_lines * TIER_LONGEST_LINE;
    Vocabulary vocabulary;
    for (size_t i = 0; i < FILE_WORDS; i++)
        vocabulary.words[i] = splitmix_below(&random, G_N_ELEMENTS(words));
    uint32_t lines = write_original(content, version.file, hot ? tier->hot_lines : UINT32_MAX, &vocabulary, &random);
    g_assert(lines > 0);

    /* Edits go round all the lines, so only the last round shows. */
    uint64_t edit_seed = splitmix_next(&random);
    for (uint32_t edit = version.revision - MIN(version.revision, lines) + 1; edit <= version.revision; edit++)
        edit_line(content, scatter(edit, lines), 'r', edit, &vocabulary, splitmix_stream(edit_seed, STREAM_EDIT, edit));
    if (version.branch)
        edit_line(content, scatter(version.branch, lines), 'b', version.branch, &vocabulary,
                  splitmix_stream(edit_seed, STREAM_SIDE_EDIT, version.branch));
}

/* Most rules match nothing; they are there to be tried. None is a negation, so other tools can use the same lines. */
static void fill_gitignore(Content *content)
{
    char *at = content->bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(ignored_folders); i++)
        at = stpcpy(at, format_short("%s/\n", ignored_folders[i]).text);
    for (size_t i = 0; i < G_N_ELEMENTS(ignored_endings); i++)
        at = stpcpy(at, format_short("*%s\n", ignored_endings[i]).text);
    for (size_t i = 1; i <= GITIGNORE_LINES - G_N_ELEMENTS(ignored_folders) - G_N_ELEMENTS(ignored_endings); i++)
        at = stpcpy(at, format_short("*.gen%03zu\n", i).text);
    content->size = at - content->bytes;
}

Json *content_ignored(const Tier *tier)
{
    Json *ignored = cJSON_CreateObject();
    int folders = G_N_ELEMENTS(ignored_folders), share = (int)tier->ignored_files / (folders + 1);
    json_add(ignored, "folders", cJSON_CreateStringArray(ignored_folders, folders));
    json_add_int(ignored, "files_per_folder", share);
    json_add(ignored, "endings", cJSON_CreateStringArray(ignored_endings, G_N_ELEMENTS(ignored_endings)));
    json_add_int(ignored, "scattered_files", tier->ignored_files - share * folders);
    json_add_int(ignored, "file_bytes", IGNORED_FILE_BYTES);
    return ignored;
}

static void fill_symlink(Content *content, const Tier *tier, uint32_t file)
{
    content_file_name(tier, content_first_file(tier, (file - tier->files) % tier->leaves), content->bytes);
    content->size = strlen(content->bytes);
}

void content_fill(Content *content, const Tier *tier, Version version)
{
    FileType type = tier_file_type(tier, version.file);
    if (type == FILE_TEXT)
        fill_text(content, tier, version);
    else if (type == FILE_SYMLINK)
        fill_symlink(content, tier, version.file);
    else
        fill_gitignore(content);
}

uint32_t content_largest(const Tier *tier)
{
    uint32_t text = MAX(tier->max_size, tier->hot_lines * TIER_LONGEST_LINE);
    return MAX(text, GITIGNORE_BYTES);
}

void content_init(Content *content, const Tier *tier)
{
    *content = (Content){ .bytes = g_malloc(content_largest(tier) + SLACK_BYTES),
                          .line_starts = g_new(uint32_t, content_largest(tier) / SHORTEST_LINE + 2) };
}

void content_clear(Content *content)
{
    g_free(content->bytes);
    g_free(content->line_starts);
}

static char *put_word(char *at, SplitMix *random)
{
    return put_token(at, &words[splitmix_below(random, G_N_ELEMENTS(words))]);
}

const char *content_file_mode(const Tier *tier, uint32_t file)
{
    FileType type = tier_file_type(tier, file);
    if (type == FILE_SYMLINK)
        return "120000 ";
    bool executable =
        type == FILE_TEXT && (uint64_t)file * tier->executables_ppm % MILLION + tier->executables_ppm >= MILLION;
    return executable ? "100755 " : "100644 ";
}

void content_file_name(const Tier *tier, uint32_t file, char out_name[NAME_BYTES])
{
    static const Token other_endings[] = {
        [FILE_BINARY] = { FIXTURE_BINARY_ENDING, sizeof FIXTURE_BINARY_ENDING - 1 }, [FILE_SYMLINK] = T(".link")
    };
    FileType type = tier_file_type(tier, file);
    if (type == FILE_GITIGNORE) {
        g_strlcpy(out_name, ".gitignore", NAME_BYTES);
        return;
    }
    SplitMix random = splitmix_stream(tier->seed, STREAM_FILE_NAME, file);
    char *end = put_word(out_name, &random);
    *end++ = '_';
    const Token *ending =
        type == FILE_TEXT ? &endings[splitmix_below(&random, G_N_ELEMENTS(endings))] : &other_endings[type];
    *put_token(put_number(end, file), ending) = '\0';
}

void content_folder_name(const Tier *tier, uint32_t folder, uint32_t digit, char out_name[NAME_BYTES])
{
    SplitMix random = splitmix_stream(tier->seed, STREAM_FOLDER_NAME, folder);
    *put_number(put_word(out_name, &random), digit) = '\0';
}
