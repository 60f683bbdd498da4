/* Inline SVG for view_html.c. Widths are shares of the room there is, so a drawing fits any screen and its text
 * keeps its size. Colours come from the page's style, by class. */
#pragma once

#include "engine/campaign/axis.h"

const char *tone_class(Tone tone);

/* svg_plot.c: the head and the cells of a table's plot column. */
void svg_ruler(GString *page, const Axis *axis);
void svg_mark(GString *page, const Axis *axis, const Mark *mark);
/* svg_chart.c */
void svg_chart(GString *page, const Chart *chart);
/* svg_graph.c: takes time and room in the square of the number of nodes. */
void svg_graph(GString *page, const GPtrArray *nodes);
