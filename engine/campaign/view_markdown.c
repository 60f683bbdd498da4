#include "engine/campaign/render.h"

enum {
    PAGE_BYTES = 60000, /* GitHub takes 65,536 characters; the rest is for the title and what a job adds */
    TEXT_LETTERS = 400,
};

/* These never stand in a code span, whose rules for them differ between renderers. */
#define SEPARATORS " \\`|<>&[]()"

/* GitHub and GitLab make links, mentions and emoji from the text that is left after escapes, but not from code. */
static bool would_link(const char *word)
{
    if (strpbrk(word, "@#$") || strstr(word, ":/") || strcasestr(word, "www.") || strcasestr(word, "gh-") ||
        strchr(word, ':') != strrchr(word, ':'))
        return true;
    for (const char *sign = word; (sign = strpbrk(sign, "!~%")); sign++)
        if (g_ascii_isalnum(sign[1]))
            return true;
    return false;
}

static void add_word(GString *page, const char *word, bool starts_text)
{
    if (would_link(word)) {
        g_string_append_printf(page, "`%s`", word);
        return;
    }
    size_t digits = strspn(word, "0123456789");
    for (size_t i = 0; word[i]; i++) {
        bool starts_block =
            starts_text && (i == 0 ? strchr("-+=/", word[i]) != NULL : i == digits && word[i] == '.' && !word[i + 1]);
        bool within_word = i > 0 && g_ascii_isalnum(word[i - 1]) && g_ascii_isalnum(word[i + 1]);
        if (starts_block || strchr("*~", word[i]) || (word[i] == '_' && !within_word))
            g_string_append_c(page, '\\');
        g_string_append_c(page, word[i]);
    }
}

static void add_separator(GString *page, char letter, bool would_start_list)
{
    if (strchr("[]", letter) || (letter == ')' && would_start_list))
        g_string_append_printf(page, "\\%c", letter);
    else if (strchr(" ()", letter))
        g_string_append_c(page, letter);
    else if (strchr("<>&", letter))
        g_string_append(page, letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;");
    else
        g_string_append_printf(page, "&#%d;", letter);
}

/* `starts_line` where a list or a rule could begin. */
static void add_text(GString *page, const char *text, bool starts_line)
{
    g_autofree char *line = g_strstrip(render_clipped(text, TEXT_LETTERS));
    for (const char *next = line; *next;) {
        size_t length = strcspn(next, SEPARATORS);
        g_autofree char *word = g_strndup(next, length);
        add_word(page, word, starts_line && next == line);
        next += length;
        if (*next) {
            add_separator(page, *next, starts_line && next == line + strspn(line, "0123456789"));
            next++;
        }
    }
}

static void add_cell(GString *page, const char *text, bool strong)
{
    g_string_append(page, strong ? " **" : " ");
    add_text(page, text, false);
    g_string_append(page, strong ? "** |" : " |");
}

/* False if it stopped at `limit`, the most bytes that the page may then have. */
static bool add_table(GString *page, const Block *table, size_t limit)
{
    g_autoptr(GArray) shown = table_shown_columns(table, MEDIUM_PAGE);
    g_autoptr(GString) rule = g_string_new("\n|");
    g_string_append_c(page, '|');
    for (guint i = 0; i < shown->len; i++) {
        const Column *column = table_column(table, g_array_index(shown, guint, i));
        add_cell(page, column->title, false);
        g_string_append(rule, column->type == COLUMN_NUMBER ? "--:|" : "---|");
    }
    g_string_append_printf(page, "%s\n", rule->str);
    for (guint row = 0; row < table_rows(table); row++) {
        size_t start = page->len;
        g_string_append_c(page, '|');
        for (guint i = 0; i < shown->len; i++) {
            const Cell *cell = table_at(table, row, g_array_index(shown, guint, i));
            add_cell(page, cell->text, cell->tone == TONE_BAD && *cell->text);
        }
        g_string_append_c(page, '\n');
        if (page->len > limit) {
            g_string_truncate(page, start);
            return false;
        }
    }
    return true;
}

/* Their own bullet keeps them apart from a list that follows. */
static void add_tiles(GString *page, const Block *tiles)
{
    for (guint row = 0; row < table_rows(tiles); row++) {
        const char *remark = table_at(tiles, row, 2)->text;
        add_text(g_string_append(page, "* "), table_at(tiles, row, 0)->text, true);
        add_text(g_string_append(page, ": **"), table_at(tiles, row, 1)->text, false);
        add_text(g_string_append(page, *remark ? "** (" : "**"), remark, false);
        g_string_append(page, *remark ? ")\n" : "\n");
    }
}

static bool add_block(GString *page, const Block *block, size_t limit)
{
    static const char *const signs[] = { "", "✅ ", "❌ ", "⚠️ ", "" };
    if (block->type == BLOCK_TABLE)
        return add_table(page, block, limit);
    if (block->type == BLOCK_TILES) {
        add_tiles(page, block);
    } else if (block->type == BLOCK_CHART) {
        /* Its lines are indented too far to close the fence. */
        g_autofree char *drawing = chart_as_text(block->chart);
        g_string_append_printf(page, "```text\n%s```\n", drawing);
    } else {
        if (block->type != BLOCK_PARAGRAPH)
            g_string_append_printf(page, block->type == BLOCK_ITEM ? "- " : "### %s", signs[block->tone]);
        add_text(page, block->text, true);
        g_string_append_c(page, '\n');
    }
    return true;
}

static bool add_blocks(GString *page, const GPtrArray *blocks, size_t limit)
{
    const Block *before = NULL;
    for (guint i = 0; i < blocks->len; before = blocks->pdata[i++]) {
        const Block *block = blocks->pdata[i];
        size_t start = page->len;
        if (block->heading && (!before || before->heading != block->heading)) {
            add_text(g_string_append(page, "\n#### "), block->heading->text, false);
            g_string_append(page, "\n\n");
        } else if (!before || before->type != BLOCK_ITEM || block->type != BLOCK_ITEM) {
            g_string_append_c(page, '\n');
        }
        bool whole = add_block(page, block, limit);
        if (page->len > limit) {
            g_string_truncate(page, start);
            return false;
        }
        if (!whole)
            return false;
    }
    return true;
}

static GString *write_topic(const View *view, Topic topic, size_t limit, bool folded)
{
    g_autoptr(GPtrArray) blocks = topic_blocks(view, topic, MEDIUM_PAGE);
    GString *part = g_string_new(NULL);
    if (blocks->len == 0)
        return part;
    if (topic_title(topic))
        g_string_append_printf(part, folded ? "\n<details><summary>%s</summary>\n" : "\n### %s\n", topic_title(topic));
    if (!add_blocks(part, blocks, limit))
        g_string_append(part, "\n*The rest is left out, to fit a comment. The HTML has all of it.*\n");
    return g_string_append(part, folded ? "\n</details>\n" : "");
}

/* The greatest length to which the longest parts can be cut so that all fit. */
static size_t fair_limit(const size_t *lengths)
{
    size_t limit = PAGE_BYTES;
    for (;; limit -= limit / 16) {
        size_t total = 0;
        for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
            total += MIN(lengths[topic], limit);
        if (total <= PAGE_BYTES)
            return limit;
    }
}

char *view_as_markdown(const View *view)
{
    size_t lengths[TOPIC_COUNT];
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        g_autoptr(GString) part = write_topic(view, topic, PAGE_BYTES, topic != TOPIC_VERDICT);
        lengths[topic] = part->len;
    }
    GString *page = g_string_new("## ");
    add_text(page, view->title, false);
    g_string_append_c(page, '\n');
    Topic figures = lengths[TOPIC_RATIOS] > 0 ? TOPIC_RATIOS : TOPIC_TIMES;
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        bool open = topic == TOPIC_VERDICT || topic == figures || topic == TOPIC_MISMATCHES;
        g_autoptr(GString) part = write_topic(view, topic, fair_limit(lengths), !open);
        g_string_append(page, part->str);
    }
    return g_string_free(page, false);
}
