#include "tests/unit/inputs/fuzz.h"

#include "engine/base/files.h"
#include "engine/bundle/worker/tarball.h"
#include "engine/signing/envelope.h"
#include "engine/store/journal.h"
#include "stages/measure/command/time_command.h"
#include "stages/measure/judge/summary.h"
#include "stages/measure/loop/calibrate.h"
#include "stages/measure/report/contrast.h"
#include "stages/measure/report/history.h"
#include "stages/schedules/schedule_file.h"

#include <stdlib.h>
#include <zstd.h>

/* The program itself, with all its lanes. */
int engine_main(int argc, char **argv);
#define main engine_main
#include "stages/main.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

#define SOUND "sound/campaign/"
#define CHANGED "changed/campaign/"

enum {
    MAX_PLAIN_BYTES = 1 << 20,
    TAR_BLOCK_BYTES = 512,
    TAR_SUM_OFFSET = 148,
    TAR_SUM_BYTES = 8,
    TAR_MAGIC_OFFSET = 257,
};

static char *folder;
static PrivateKey *signer;

static void must(bool done)
{
    if (!done)
        abort();
}

static void remove_folder(void)
{
    path_remove(folder, NULL);
}

static void put(const char *path, const GString *content)
{
    unlink(path);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    must(fd_write_all(fd, content->str, content->len));
}

/* Without its compression; empty if there is no such file. */
static GString *get(const char *path)
{
    size_t size = 0;
    g_autofree char *bytes = file_read(path, MAX_PLAIN_BYTES, &size, NULL);
    if (!bytes || !g_str_has_suffix(path, ".zst"))
        return g_string_new_len(bytes, (gssize)size);
    g_autofree char *plain = g_malloc(MAX_PLAIN_BYTES);
    size = ZSTD_decompress(plain, MAX_PLAIN_BYTES, bytes, size);
    must(!ZSTD_isError(size));
    return g_string_new_len(plain, (gssize)size);
}

static void compress(GString *content)
{
    size_t room = ZSTD_compressBound(content->len);
    g_autofree char *packed = g_malloc(room);
    size_t size = ZSTD_compress(packed, room, content->str, content->len, 1);
    g_string_append_len(g_string_truncate(content, 0), packed, (gssize)size);
}

static void shell(const char *script)
{
    int status;
    char *arguments[] = { "/bin/sh", "-ec", (char *)script, "sh", RELEASE, ENGINE_PROGRAM, SCHEDULE, NULL };
    must(g_spawn_sync(NULL, arguments, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, NULL) &&
         status == 0);
}

/* The fixture's own private key is gone. */
static void take_over_campaign(void)
{
    g_autoptr(Json) parsed = json_read_file(SOUND "campaign.json", NULL);
    g_autoptr(GString) record = get(SOUND "campaign.json");
    g_autoptr(GString) statement = get("statement");
    DigestHex id = public_key_id(private_key_public(signer));
    Digest old = digest_of_text(record->str);
    g_string_replace(record, json_text(parsed, "signer"), id.text, 0);
    g_string_replace(statement, json_text(parsed, "signer"), id.text, 0);
    Digest new = digest_of_text(record->str);
    g_string_replace(statement, digest_hex(&old).text, digest_hex(&new).text, 0);
    put(SOUND "campaign.json", record);
    put("statement", statement);
    must(envelope_write(SOUND "provenance.json", statement, signer, NULL));
}

static void prepare(void)
{
    if (folder)
        return;
    must((folder = g_dir_make_tmp("inputs-XXXXXX", NULL)) && atexit(remove_folder) == 0 && chdir(folder) == 0);
    g_autofree char *key = g_build_filename(folder, "key", NULL), *lock = g_build_filename(folder, "lock", NULL);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    g_setenv(RUNNER_KEY_VARIABLE, key, true);
    g_setenv("ENGINE_LOCK_PATH", lock, true);
    shell("cp -R \"$1\"/. .; mkdir sound; tar --zstd -xf release.tar.zst -C sound\n"
          "\"$2\" run release.yaml --only all 2>&1; cp release.yaml changed.yaml; cp \"$3\" schedule\n"
          "sed 's/builtin:policies/&, catalog.yaml/' release.yaml > including.yaml\n"
          "sed -n 's/^[^ ]* [^ ]* //p' .engine/journal > journal\n"
          "sed -n 's/^[^ ]* \\([^ ]*\\) .*/\\1/p' .engine/journal > keys\n"
          "zstd -dc " SOUND "steps/calibration/rows.jsonl.zst > rows; cp " SOUND "steps/speed/summary.json summary\n"
          "cut -d '\"' -f 8 " SOUND "provenance.json | base64 -d > statement");
    must((signer = private_key_read(key, NULL)));
    take_over_campaign();
    shell("cp -R sound changed; mkdir results/trend; cp -R sound/campaign results/trend/1\n"
          "ln -s ../../changed/campaign results/trend/2");
}

/* Runs each command, silently. */
static int engine(const char *const *commands)
{
    FILE *out = stdout, *errors = stderr, *nowhere = fopen("/dev/null", "we");
    int worst = 0;
    stdout = stderr = nowhere;
    for (; *commands; commands++) {
        g_autofree char *line = g_strconcat("engine ", *commands, NULL);
        g_auto(GStrv) arguments = g_strsplit(line, " ", -1);
        int code = engine_main((int)g_strv_length(arguments), arguments);
        worst = MAX(worst, code);
    }
    stdout = out;
    stderr = errors;
    fclose(nowhere);
    return worst;
}
#define ENGINE(...) engine((const char *const[]){ __VA_ARGS__, NULL })

/* `plan` would read whatever path the manifest names; `check` makes the same plan without that. */
static int try_manifest(const char *name, GString *content)
{
    put("other.yaml", content);
    return ENGINE("check other.yaml --json");
}

static int try_catalog(const char *name, GString *content)
{
    put("catalog.yaml", content);
    return ENGINE("check including.yaml");
}

static int try_lock(const char *name, GString *content)
{
    put("changed.lock", content);
    return ENGINE("check changed.yaml", "plan changed.yaml --only all");
}

/* Each line is the result of a step that ran, and gets its key and check; then the text is a journal as it is. */
static int try_journal(const char *name, GString *content)
{
    g_autoptr(GString) known = get("keys");
    g_auto(GStrv) keys = g_strsplit(known->str, "\n", -1);
    g_auto(GStrv) lines = g_strsplit(content->str, "\n", -1);
    g_autoptr(GString) entries = g_string_new_len(content->str, (gssize)content->len);
    Digest key;
    for (size_t i = 0; lines[i] && digest_parse(keys[i], &key); i++)
        journal_add_entry(entries, &key, lines[i]);
    put(".engine/journal", entries);
    unlink(".engine/index.sqlite");
    return ENGINE("plan release.yaml --only all", "gc --dry-run");
}

/* Frees the view. */
static void render(View *view)
{
    view->title = view->title ? view->title : g_strdup("title");
    g_free(view_as_text(view));
    g_free(view_as_html(view));
    view_free(view);
}

static bool present(const Kind *kind, const GString *document)
{
    put("document", document);
    g_autoptr(Json) files = cJSON_Parse("{\"summary\":\"document\",\"record\":\"document\",\"rows\":\"\"}");
    View *view = view_new();
    bool shown = kind->present(&(Finished){ "step", kind, .files = files }, 1, view, NULL);
    render(view);
    return shown;
}

/* What the commands do with a summary, without the time that they spend on the rest of its campaign. */
static int try_summary(const char *name, GString *content)
{
    if (!present(&kind_time_command, content))
        return EXIT_FAILED;
    g_autoptr(Json) record = json_read_file(SOUND "campaign.json", NULL);
    g_autoptr(Json) sound = json_read_file("summary", NULL);
    g_autoptr(Json) summaries = cJSON_CreateObject();
    const Json *summary = json_add(summaries, "speed", json_read_file("document", NULL));
    cJSON_Delete(contrast_summaries(sound, summary));
    const HistoryRules rules = { 0 };
    g_autoptr(History) history = history_new(name, &rules);
    history_add(history, record, summaries, true);
    history_add(history, record, summaries, true);
    render(history_view(history_finish(history)));
    return EXIT_FINE;
}

/* Most rows would never get past their summary. Here they get a new one, as both a run and its calibration. */
static int try_rows(const char *name, GString *content)
{
    compress(content);
    put("rows.zst", content);
    g_autoptr(GError) error = NULL;
    g_autoptr(Measurement) rows = measurement_read("rows.zst", &error);
    if (!rows)
        return EXIT_FAILED;
    g_autoptr(Json) policy = cJSON_Parse("{\"max_cell_floor\":0.1,\"max_flush\":1,\"max_load_per_core\":0.1,"
                                         "\"min_small_files_per_second\":1e9,\"physical_volume\":true}");
    g_autoptr(Json) record = calibration_derive(rows, policy);
    g_autoptr(Json) summary = summary_derive(rows, (Backing){ &(Calibration){ rows, record } });
    json_append(g_string_truncate(content, 0), record, JSON_LINE);
    must(present(&kind_calibrate, content));
    json_append(g_string_truncate(content, 0), summary, JSON_LINE);
    must(present(&kind_time_command, content));
    return EXIT_FINE;
}

static int try_schedule(const char *name, GString *content)
{
    put("other.schedule", content);
    g_autofree WorkerJob *job = g_new0(WorkerJob, 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(Json) schedule = schedule_read("other.schedule", job, &error);
    return schedule ? EXIT_FINE : EXIT_USAGE;
}

/* Only the commands that read the file, so that the fuzzer gets on. */
static int read_campaign(const char *name)
{
    if (text_is(name, "provenance.json"))
        return ENGINE("report changed");
    int audited = ENGINE("audit changed --lineage gate.verdict");
    if (text_is(name, "manifest.json") || text_is(name, "pins.lock") || g_str_has_suffix(name, ".zst"))
        return audited;
    int reported =
        ENGINE("report changed", "report changed --format md", "report changed --format html",
               "report changed --format csv", "report changed --format junit", "report changed --json",
               "compare sound changed", "compare changed sound --json", "history trend", "history trend --format html");
    return MAX(audited, reported);
}

static void sign(GString *statement)
{
    must(envelope_write(CHANGED "provenance.json", statement, signer, NULL));
}

static void replace_digest(GString *text, const char *name)
{
    g_autofree char *sound = g_strconcat(SOUND, name, NULL), *changed = g_strconcat(CHANGED, name, NULL);
    Digest old, new;
    must(digest_of_file(sound, &old, NULL) && digest_of_file(changed, &new, NULL));
    g_string_replace(text, digest_hex(&old).text, digest_hex(&new).text, 0);
}

static void restore(const char *name)
{
    g_autofree char *sound = g_strconcat(SOUND, name, NULL), *changed = g_strconcat(CHANGED, name, NULL);
    size_t size;
    g_autofree char *bytes = file_read(sound, MAX_PLAIN_BYTES, &size, NULL);
    must(bytes && file_write(changed, bytes, size, NULL));
}

/* Digests and signature are made to fit, or no command would look any further. */
static int try_campaign_file(const char *path, GString *content)
{
    const char *name = path + strlen("campaign/");
    g_autofree char *sound = g_strconcat(SOUND, name, NULL), *changed = g_strconcat(CHANGED, name, NULL);
    g_autoptr(GString) original = get(sound);
    bool differs = !g_string_equal(content, original);
    if (g_str_has_suffix(name, ".zst"))
        compress(content);
    if (differs)
        put(changed, content);
    g_autoptr(GString) record = get(CHANGED "campaign.json");
    g_autoptr(GString) statement = get("statement");
    replace_digest(record, name);
    put(CHANGED "campaign.json", record);
    replace_digest(statement, name);
    replace_digest(statement, "campaign.json");
    if (!text_is(name, "provenance.json"))
        sign(statement);
    int worst = read_campaign(name);
    restore(name);
    restore("campaign.json");
    return worst;
}

static int try_statement(const char *name, GString *content)
{
    sign(content);
    return ENGINE("report changed --format html", "audit changed");
}

static void mend_tar_sums(GString *tar)
{
    for (char *block = tar->str; block + TAR_BLOCK_BYTES <= tar->str + tar->len; block += TAR_BLOCK_BYTES) {
        if (memcmp(block + TAR_MAGIC_OFFSET, "ustar", strlen("ustar")) != 0)
            continue;
        unsigned sum = 0;
        memset(block + TAR_SUM_OFFSET, ' ', TAR_SUM_BYTES);
        for (size_t i = 0; i < TAR_BLOCK_BYTES; i++)
            sum += (uint8_t)block[i];
        g_snprintf(block + TAR_SUM_OFFSET, TAR_SUM_BYTES, "%06o", sum);
    }
}

static int try_bundle(const char *name, GString *content)
{
    mend_tar_sums(content);
    compress(content);
    put("bundle", content);
    g_auto(Fd) bundle = open("bundle", O_RDONLY | O_CLOEXEC);
    must(path_remove("unpacked", NULL) && folder_make("unpacked", NULL) && chdir("unpacked") == 0);
    g_autoptr(GError) error = NULL;
    bool unpacked = tarball_unpack(bundle, MAX_PLAIN_BYTES, -1, &error);
    must(chdir(folder) == 0);
    return unpacked ? ENGINE("report unpacked", "audit unpacked --trust runner.key.pub") : EXIT_FAILED;
}

static const struct {
    const char *name;
    int (*try)(const char *name, GString *content);
} targets[] = {
    { "release.yaml", try_manifest },
    { "catalog", try_catalog },
    { "release.lock", try_lock },
    { "release.tar.zst", try_bundle },
    { "journal", try_journal },
    { "rows", try_rows },
    { "summary", try_summary },
    { "statement", try_statement },
    { "schedule", try_schedule },
    { "campaign/campaign.json", try_campaign_file },
    { "campaign/manifest.json", try_campaign_file },
    { "campaign/pins.lock", try_campaign_file },
    { "campaign/provenance.json", try_campaign_file },
    { "campaign/steps/calibration/record.json", try_campaign_file },
    { "campaign/steps/calibration/rows.jsonl.zst", try_campaign_file },
    { "campaign/steps/gate/verdict.json", try_campaign_file },
    { "campaign/steps/parity/report.json", try_campaign_file },
    { "campaign/steps/speed/rows.jsonl.zst", try_campaign_file },
    { "campaign/steps/speed/summary.json", try_campaign_file },
};

static int find_target(const GString *sample)
{
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_str_has_prefix(sample->str, targets[i].name) && sample->str[strlen(targets[i].name)] == '\n')
            return (int)i;
    return -1;
}

GString *complete_sample(const uint8_t *data, size_t size)
{
    prepare();
    GString *sample = g_string_new_len((const char *)data, (gssize)size);
    int target = find_target(sample);
    if (target < 0 || size > strlen(targets[target].name) + 1)
        return sample;
    const char *name = targets[target].name;
    g_autofree char *path = g_strconcat(g_str_has_prefix(name, "campaign/") ? "sound/" : "", name, NULL);
    g_autoptr(GString) content = get(path);
    return g_string_append_len(sample, content->str, (gssize)content->len);
}

int try_sample(const uint8_t *data, size_t size)
{
    g_autoptr(GString) sample = complete_sample(data, size);
    int target = find_target(sample);
    if (target < 0)
        return -1;
    g_string_erase(sample, 0, (gssize)strlen(targets[target].name) + 1);
    return targets[target].try(targets[target].name, sample);
}
