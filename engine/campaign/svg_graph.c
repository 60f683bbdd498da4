/* svg_graph: each node lies one layer below the lowest that it needs. An edge that skips layers runs down a lane beside
 * their boxes, which all the edges from one node share. */
#include "engine/campaign/render.h"
#include "engine/campaign/svg.h"

enum {
    BOX_WIDTH_PX = 152,
    BOX_HEIGHT_PX = 54,
    LANE_WIDTH_PX = 2,
    GAP_PX = 14,
    LAYER_PX = 86,
    MARGIN_PX = 6,
    NAME_LETTERS = 18,
    REMARK_LETTERS = 23,
};

typedef struct {
    const GPtrArray *nodes;
    guint *layers, *last_layers; /* of each node: its own, and the last that its lane runs through */
    guint layer_count;
    double *middles; /* of each node's box or lane in each layer, from the drawing's middle */
    double width;
} Layout;

typedef struct {
    guint node;
    double wanted;
} Slot;

static const GArray *needs_of(const Layout *layout, guint node)
{
    return ((const GraphNode *)layout->nodes->pdata[node])->needs;
}

static double *middle_of(const Layout *layout, guint node, guint layer)
{
    return &layout->middles[node * layout->nodes->len + layer];
}

static void assign_layers(Layout *layout)
{
    for (guint node = 0; node < layout->nodes->len; node++) {
        const GArray *needs = needs_of(layout, node);
        guint layer = 0;
        for (guint i = 0; i < needs->len; i++)
            layer = MAX(layer, layout->layers[g_array_index(needs, guint, i)] + 1);
        for (guint i = 0; i < needs->len; i++) {
            guint *last = &layout->last_layers[g_array_index(needs, guint, i)];
            *last = MAX(*last, layer - 1);
        }
        layout->layers[node] = layout->last_layers[node] = layer;
        layout->layer_count = MAX(layout->layer_count, layer + 1);
    }
}

/* Below what it comes from. */
static double wanted_middle(const Layout *layout, guint node, guint layer)
{
    if (layout->layers[node] < layer)
        return *middle_of(layout, node, layer - 1);
    const GArray *needs = needs_of(layout, node);
    double sum = 0;
    for (guint i = 0; i < needs->len; i++)
        sum += *middle_of(layout, g_array_index(needs, guint, i), layer - 1);
    return sum / MAX(needs->len, 1);
}

static int compare_slots(const void *a, const void *b)
{
    double difference = ((const Slot *)a)->wanted - ((const Slot *)b)->wanted;
    return (difference > 0) - (difference < 0);
}

static int slot_width(const Layout *layout, guint node, guint layer)
{
    return (layout->layers[node] == layer ? BOX_WIDTH_PX : LANE_WIDTH_PX) + GAP_PX;
}

/* From the layer's left end. Boxes stay in the middle, whatever lanes run beside them. */
static double middle_of_boxes(const Layout *layout, const GArray *slots, guint layer)
{
    double left = NAN, right = 0, used = 0;
    for (guint i = 0; i < slots->len; i++) {
        guint node = g_array_index(slots, Slot, i).node;
        if (layout->layers[node] == layer) {
            left = fmin(left, used);
            right = used + slot_width(layout, node, layer);
        }
        used += slot_width(layout, node, layer);
    }
    return (left + right) / 2;
}

static void place_layer(Layout *layout, guint layer)
{
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(Slot));
    double width = 0;
    for (guint node = 0; node < layout->nodes->len; node++) {
        if (layer < layout->layers[node] || layer > layout->last_layers[node])
            continue;
        g_array_append_vals(slots, &(Slot){ node, wanted_middle(layout, node, layer) }, 1);
        width += slot_width(layout, node, layer);
    }
    g_array_sort(slots, compare_slots);
    double left = -middle_of_boxes(layout, slots, layer);
    layout->width = fmax(layout->width, 2 * fmax(-left, left + width));
    for (guint i = 0; i < slots->len; i++) {
        guint node = g_array_index(slots, Slot, i).node;
        *middle_of(layout, node, layer) = left + slot_width(layout, node, layer) / 2.0;
        left += slot_width(layout, node, layer);
    }
}

/* From the foot of one layer to the head of the next. */
static void add_curve(GString *page, double from, double to, guint layer)
{
    guint head = layer * LAYER_PX, foot = head - LAYER_PX + BOX_HEIGHT_PX, half = (head + foot) / 2;
    g_string_append_printf(page, "M%.0f %uC%.0f %u %.0f %u %.0f %u", from, foot, from, half, to, half, to, head);
}

static void add_edges(GString *page, const Layout *layout, guint node)
{
    guint own = layout->layers[node];
    const GArray *needs = needs_of(layout, node);
    for (guint i = 0; i < needs->len; i++)
        add_curve(page, *middle_of(layout, g_array_index(needs, guint, i), own - 1), *middle_of(layout, node, own),
                  own);
    for (guint layer = own + 1; layer <= layout->last_layers[node]; layer++) {
        add_curve(page, *middle_of(layout, node, layer - 1), *middle_of(layout, node, layer), layer);
        g_string_append_printf(page, "v%d", BOX_HEIGHT_PX);
    }
}

static void add_label(GString *page, const char *class, int y, const char *text, long letters)
{
    g_autofree char *clipped = render_clipped(text, letters);
    g_string_append_printf(page, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, BOX_WIDTH_PX / 2, y);
    render_markup(page, clipped);
    g_string_append(page, "</text>");
}

static void add_box(GString *page, const GraphNode *node, double middle, guint layer)
{
    g_string_append_printf(page, "<g class=\"%s\" transform=\"translate(%.0f %u)\"><title>", tone_class(node->tone),
                           middle - BOX_WIDTH_PX / 2.0, layer * LAYER_PX);
    g_autofree char *title = g_strdup_printf("%s (%s): %s", node->name, node->kind, node->state);
    render_markup(page, title);
    g_string_append(page, "</title>");
    for (int shift = node->stacked ? 4 : 0; shift >= 0; shift -= 4)
        g_string_append_printf(page, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\"/>", shift, shift,
                               BOX_WIDTH_PX, BOX_HEIGHT_PX);
    add_label(page, "name", 18, node->name, NAME_LETTERS);
    add_label(page, "kind", 33, node->kind, REMARK_LETTERS);
    add_label(page, "note", 47, node->state, REMARK_LETTERS);
    g_string_append(page, "</g>");
}

void svg_graph(GString *page, const GPtrArray *nodes)
{
    g_autofree guint *layers = g_new0(guint, nodes->len);
    g_autofree guint *last_layers = g_new0(guint, nodes->len);
    g_autofree double *middles = g_new0(double, (size_t)nodes->len * nodes->len);
    Layout layout = { nodes, layers, last_layers, .middles = middles };
    assign_layers(&layout);
    for (guint layer = 0; layer < layout.layer_count; layer++)
        place_layer(&layout, layer);
    guint height = layout.layer_count * LAYER_PX - LAYER_PX + BOX_HEIGHT_PX + 2 * MARGIN_PX;
    g_string_append_printf(page,
                           "<div class=\"graph\"><svg role=\"img\" aria-label=\"The graph of steps\" viewBox=\"%.0f %d "
                           "%.0f %u\" style=\"width:%.0fpx;max-width:100%%;min-width:%.0fpx\"><path d=\"",
                           -layout.width / 2, -MARGIN_PX, layout.width, height, layout.width, layout.width * 0.7);
    for (guint node = 0; node < nodes->len; node++)
        add_edges(page, &layout, node);
    g_string_append(page, "\"/>");
    for (guint node = 0; node < nodes->len; node++)
        add_box(page, nodes->pdata[node], *middle_of(&layout, node, layers[node]), layers[node]);
    g_string_append(page, "</svg></div>\n");
}
