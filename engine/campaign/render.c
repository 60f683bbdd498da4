#include "engine/campaign/render.h"

static bool needs_spelling(gunichar letter)
{
    bool reorders = (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
    return reorders || letter == 0x2028 || letter == 0x2029 || letter == 0xfffe || letter == 0xffff;
}

char *render_line(const char *text)
{
    const char *odd = text;
    while (g_ascii_isprint(*odd))
        odd++;
    if (!*odd)
        return g_strdup(text);
    g_autofree char *printable = g_strdelimit(text_printable(text), "\n\t", ' ');
    GString *line = g_string_new(NULL);
    for (const char *next = printable; *next; next = g_utf8_next_char(next)) {
        gunichar letter = g_utf8_get_char(next);
        if (needs_spelling(letter))
            g_string_append_printf(line, "\\u%04x", letter);
        else
            g_string_append_unichar(line, letter);
    }
    return g_string_free(line, false);
}

char *render_clipped(const char *text, long letters)
{
    g_autofree char *line = render_line(text);
    if (g_utf8_strlen(line, -1) <= letters)
        return g_steal_pointer(&line);
    *g_utf8_offset_to_pointer(line, letters - 1) = '\0';
    return g_strconcat(line, "…", NULL);
}

void render_markup(GString *page, const char *text)
{
    g_autofree char *line = render_line(text);
    g_autofree char *escaped = g_markup_escape_text(line, -1);
    g_string_append(page, escaped);
}

const char *topic_title(Topic topic)
{
    static const char *const titles[TOPIC_COUNT] = {
        [TOPIC_RATIOS] = "Ratios",
        [TOPIC_TIMES] = "Distributions",
        [TOPIC_GROWTH] = "Growth across tiers",
        [TOPIC_MISMATCHES] = "Mismatches and refusals",
        [TOPIC_RESULTS] = "Other results",
        [TOPIC_EVIDENCE] = "Evidence",
        [TOPIC_METRICS] = "Other metrics",
        [TOPIC_STEPS] = "Steps",
        [TOPIC_PROVENANCE] = "Provenance",
    };
    return titles[topic];
}

GPtrArray *topic_blocks(const View *view, Topic topic, Medium medium)
{
    GPtrArray *blocks = g_ptr_array_new();
    for (guint i = 0; i < view->blocks->len; i++) {
        Block *block = view->blocks->pdata[i];
        if (block->topic == topic && block->type != BLOCK_HEADING && (!block->cells || table_rows(block) > 0) &&
            (medium == MEDIUM_DRAWN_PAGE || !block_is_only_drawn(block)))
            g_ptr_array_add(blocks, block);
    }
    return blocks;
}

GArray *table_shown_columns(const Block *table, Medium medium)
{
    bool draws = medium == MEDIUM_DRAWN_PAGE;
    GArray *shown = g_array_new(false, false, sizeof(guint));
    for (guint column = 0; column < table->columns->len; column++) {
        bool has_any = false;
        for (guint row = 0; !has_any && row < table_rows(table); row++)
            has_any = *table_at(table, row, column)->text || (draws && table_at(table, row, column)->mark);
        if (has_any && !(medium == MEDIUM_TERMINAL && table_column(table, column)->pages_only))
            g_array_append_val(shown, column);
    }
    return shown;
}
