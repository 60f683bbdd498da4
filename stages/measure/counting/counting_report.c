#include "stages/measure/counting/counting_report.h"

#include "engine/base/text.h"

void counting_report_free(CountingReport *report)
{
    for (size_t i = 0; i < ENGINE_MAX_EVENTS; i++)
        g_free(report->events[i].absence);
    cJSON_Delete(report->stamps);
    g_free(report);
}

static bool parse_pair(const char *text, int64_t *out_number, double *out_amount)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 2);
    return g_strv_length(words) == 2 && parse_integer(words[0], out_number) && parse_number(words[1], out_amount) &&
           *out_amount >= 0;
}

static bool take_outcome(ReportedEvent *event, const char *type, const char *rest)
{
    if (text_is(type, "cost"))
        return parse_pair(rest, &event->brackets, &event->cost);
    if (event->has_total || event->absence)
        return false;
    if (text_is(type, "absent")) {
        event->absence = g_strdup(rest);
        return true;
    }
    event->estimated = text_is(type, "estimate");
    event->has_total = (event->estimated || text_is(type, "value")) && parse_pair(rest, &event->pass, &event->total);
    return event->has_total;
}

static bool take_record(CountingReport *report, const char *record, size_t event_count)
{
    g_auto(GStrv) words = g_strsplit(record, " ", 3);
    if (!g_str_is_ascii(record) || g_strv_length(words) != 3 || !*words[2])
        return false;
    if (text_is(words[0], "stamp")) {
        json_add_text(report->stamps, words[1], words[2]);
        return true;
    }
    int64_t number;
    return parse_integer(words[1], &number) && number >= 0 && (size_t)number < event_count &&
           take_outcome(&report->events[number], words[0], words[2]);
}

CountingReport *counting_report_parse(const char *text, size_t event_count, GError **error)
{
    g_autoptr(CountingReport) report = g_new0(CountingReport, 1);
    report->stamps = cJSON_CreateObject();
    g_auto(GStrv) records = g_strsplit(text, ENGINE_RECORD_END, -1);
    for (size_t i = 0; records[i]; i++)
        if (records[i + 1] ? !take_record(report, records[i], event_count) : *records[i]) {
            fail(error, "record %zu of the counters' report is malformed", i + 1);
            return NULL;
        }
    return g_steal_pointer(&report);
}
