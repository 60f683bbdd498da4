/* chart_as_text: a chart's last places, a column of characters for each. */
#include "engine/campaign/axis.h"
#include "engine/campaign/render.h"

enum {
    ROWS = 10,
    COLUMNS = 84,
    WIDEST_STRIDE = 4,
    LABEL_COLUMNS = 9,
    PLACE_LETTERS = 24,
};

typedef struct {
    const char *letters[ROWS][COLUMNS];
    Axis axis;
    guint first, stride, width;
} Grid;

static int row_of(const Grid *grid, double value)
{
    return (int)lround((1 - axis_share(&grid->axis, value)) * (ROWS - 1));
}

static guint column_of(const Grid *grid, guint place)
{
    return (place - grid->first + 1) * grid->stride - 1;
}

static void draw(Grid *grid, const Chart *chart)
{
    for (guint column = 0; chart->quantity == QUANTITY_RATIO && column < grid->width; column++)
        grid->letters[row_of(grid, 1)][column] = "·";
    for (guint i = 0; i < chart->rules->len; i++) {
        const Rule *rule = &g_array_index(chart->rules, Rule, i);
        for (int row = 0; rule->place >= grid->first && row < ROWS; row++)
            grid->letters[row][column_of(grid, rule->place) - grid->stride / 2] = rule->tone == TONE_MUTED ? "|" : "!";
    }
    for (guint i = 0; i < chart->lines->len; i++) {
        const Line *line = chart->lines->pdata[i];
        for (guint j = 0; j < line->points->len; j++) {
            const Point *point = line_point(line, j);
            if (point->place >= grid->first)
                grid->letters[row_of(grid, point->value)][column_of(grid, point->place)] = point->hollow ? "○" : "●";
        }
    }
}

static void add_row(GString *page, const Grid *grid, int row)
{
    ShortText label = { "" };
    for (size_t i = 0; i < grid->axis.tick_count; i++)
        if (row_of(grid, grid->axis.ticks[i]) == row)
            label = axis_label(&grid->axis, grid->axis.ticks[i]);
    g_string_append_printf(page, "%*s %s", LABEL_COLUMNS, label.text, *label.text ? "┤" : "│");
    guint end = grid->width;
    while (end > 0 && !grid->letters[row][end - 1])
        end--;
    for (guint column = 0; column < end; column++)
        g_string_append(page, grid->letters[row][column] ? grid->letters[row][column] : " ");
    g_string_append_c(page, '\n');
}

char *chart_as_text(const Chart *chart)
{
    guint count = MIN(chart->places->len, COLUMNS);
    if (count == 0)
        return g_strdup("");
    guint stride = MIN(COLUMNS / count, WIDEST_STRIDE);
    Grid grid = { .axis = axis_of_chart(chart, false), chart->places->len - count, stride, count * stride };
    draw(&grid, chart);
    GString *page = g_string_new(NULL);
    for (int row = 0; row < ROWS; row++)
        add_row(page, &grid, row);
    g_autofree char *first = render_clipped(chart->places->pdata[grid.first], PLACE_LETTERS);
    g_autofree char *last = render_clipped(chart->places->pdata[chart->places->len - 1], PLACE_LETTERS);
    int room = (int)grid.width - (int)strlen(first) - 2;
    g_string_append_printf(page, "%*s%s  %*s\n", LABEL_COLUMNS + 2, "", first, MAX(room, 0), last);
    return g_string_free(page, false);
}
