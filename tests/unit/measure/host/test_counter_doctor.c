#include "tests/unit/measure/counted.h"

#include "engine/base/files.h"
#include "stages/measure/host/doctor_checks.h"

#define CPU "/sys/devices/system/cpu"

/* A file, what a quiet and a noisy host have in it, and the check that reads it. */
static const char *const settings[][4] = {
    { "/proc/cpuinfo", "flags : fpu sse\n", "flags : fpu hypervisor sse\n", "virtual machine" },
    { CPU "/intel_pstate/no_turbo", "1\n", "0\n", "turbo" },
    { CPU "/cpufreq/boost", "0\n", "1\n", "turbo" },
    { CPU "/smt/active", "0\n", "1\n", "SMT" },
    { "/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n", "[always] madvise never\n",
      "huge pages" },
    { "/proc/sys/kernel/randomize_va_space", "0\n", "2\n", "ASLR" },
    { CPU "/cpufreq/policy3/scaling_governor", "performance\n", "powersave\n", "frequency governor" },
    { "/sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc\n", "hpet\n", "clock source" },
    { "/proc/meminfo", "SwapTotal: 8 kB\nSwapFree: 8 kB\n", "SwapTotal: 8 kB\nSwapFree: 4 kB\n", "swap" },
    { "/sys/fs/cgroup/cpu.max", "max 100000\n", "150000 100000\n", "processor quota" },
    { "/sys/bus/event_source/devices/cpu_core/cpus", NULL, "0-7\n", "core types" },
};

static Json *findings_with(const char *path, const char *text)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    g_autofree char *file = g_strconcat(root, path, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    assert_true(!text || (folder_make(folder, NULL) && file_write(file, text, strlen(text), NULL)));
    Json *findings = cJSON_CreateArray();
    doctor_check_settings(root, findings);
    path_remove(root, NULL);
    return findings;
}

static void each_noisy_setting_is_found_with_a_remedy_and_a_missing_one_is_unknown(void **state)
{
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(settings); i++) {
        const char *const *setting = settings[i / 2];
        bool noisy = i % 2;
        g_autoptr(Json) findings = findings_with(setting[0], setting[1 + noisy]);
        int seen = 0;
        json_each (finding, findings) {
            bool meant = text_is(json_text(finding, "name"), setting[3]);
            assert_string_equal(json_text(finding, "state"), !meant ? "unknown" : noisy ? "amiss" : "fine");
            assert_int_equal(json_has(finding, "remedy"), meant && noisy);
            seen += meant;
        }
        assert_in_range(seen, noisy, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_noisy_setting_is_found_with_a_remedy_and_a_missing_one_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
