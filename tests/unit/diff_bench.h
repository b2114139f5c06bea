/* Feeds a diff with records that are written in a shorthand. */
#pragma once

#include "unit.h"

#include "defect/catalogue.h"
#include "report/diff/diff_verdict.h"
#include "spec/space.h"
#include "spec/vocabulary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE "op=wgrad dtype=f16 n=1 c=12 k=12 in=8x8 filter=3"

/* PRUNED drops refusals. PASSES_LOST drops passes too, as pruning did in format 1. A run with
 * NO_MODE_B is of that format. */
enum diff_setting {
    SAME = 0,
    UPGRADE = 1,
    PRUNED = 2,
    PASSES_LOST = 4,
    OLD_NO_MODE_B = 8,
    NEW_NO_MODE_B = 16
};

enum { JOBS_MAX = 4, TRIALS_MAX = 12, PARTS_MAX = 3 };

/* A record in words. "|" starts the part of another device, and "@uuid" names and pins it.
 *   P, R, K          a job: precompiled, runtime-compiled, or precompiled with drawn knobs
 *   ...              a job that is pending
 *   P/RULE           one that selects
 *   eng9:default:nan a trial; engines from 70 up are runtime-compiled
 *   e= b= w= t= s=   its error, bound, workspace in MiB, time and spread
 *   h=1, q=1         it is a hazard, or quarantined
 *   a=1              it is an overrun with bad outputs too
 *   d=2              the id of its defect
 *   l=B              the heuristic lists that have it, of A, F and B
 *   u=Po             PyTorch picks it, and ONNX Runtime autotunes it; X and x are XLA's */
struct sketch {
    char words[1024];
    struct case_part parts[PARTS_MAX];
    struct recorded_job jobs[PARTS_MAX][JOBS_MAX];
    struct rule rules[PARTS_MAX][JOBS_MAX];
    struct recorded_trial trials[PARTS_MAX][TRIALS_MAX];
};

static struct recorded_trial read_trial(char *word)
{
    struct recorded_trial trial = {0};
    string_copy(trial.plan.name, sizeof trial.plan.name, strsep(&word, ":"));
    trial.plan.reach = (enum reach)vocabulary_find(&reach_vocabulary, strsep(&word, ":"));
    trial.status = (enum status)vocabulary_find(&status_vocabulary, word);
    assert_true(trial.plan.reach < REACH_COUNT && trial.status < STATUS_COUNT);
    bool runtime = *trial.plan.name == 'e' && strtol(trial.plan.name + 3, NULL, 10) >= 70;
    trial.plan.build = runtime ? BUILD_RUNTIME : BUILD_PRECOMPILED;
    return trial;
}

static void read_measure(struct recorded_trial *trial, const char *word)
{
    double value = strtod(word + 2, NULL);
    trial->compared = trial->compared || *word == 'e';
    trial->error = *word == 'e' ? value : trial->error;
    trial->reason = *word == 'h' ? REASON_HAZARD : trial->reason;
    trial->reason = *word == 'q' ? REASON_QUARANTINE : trial->reason;
    trial->also_wrong |= *word == 'a';
    trial->defect = *word == 'd' ? (int64_t)value : trial->defect;
    for (int i = 0; i < 3; i++) {
        trial->plan.lists |= (uint8_t)((*word == 'l' && strchr(word + 2, "AFB"[i])) << i);
        if (*word == 'u' && (strchr(word + 2, "PXO"[i]) || strchr(word + 2, "pxo"[i])))
            trial->plan.uses.by[i] = strchr(word + 2, "PXO"[i]) ? USE_DEFAULT : USE_AUTOTUNE;
    }
    trial->bound = *word == 'b' ? value : trial->bound;
    trial->time_us = *word == 't' ? value : trial->time_us;
    trial->spread_us = *word == 's' ? value : trial->spread_us;
    trial->workspace_bytes = *word == 'w' ? (int64_t)(value * (1 << 20)) : trial->workspace_bytes;
}

static struct case_record read_sketch(struct sketch *sketch, const char *text, unsigned setting)
{
    struct error error;
    size_t count = 0;
    bool kept = true;
    assert_true(string_copy(sketch->words, sizeof sketch->words, text));
    for (char *rest = sketch->words, *word; *text && (word = strsep(&rest, " "));) {
        if (count == 0 || *word == '|') {
            sketch->parts[count] = (struct case_part){.device = (int)count,
                                                      .uuid = "",
                                                      .jobs = sketch->jobs[count],
                                                      .trials = sketch->trials[count]};
            count++;
        }
        struct case_part *part = &sketch->parts[count - 1];
        if (*word == '@') {
            part->pinned = true;
            part->uuid = word;
        } else if (strchr("PRK", *word)) {
            struct rule *rule = &sketch->rules[count - 1][part->job_count];
            assert_true(!word[1] || rule_parse(word + 2, rule, &error));
            sketch->jobs[count - 1][part->job_count++] =
                (struct recorded_job){*word == 'R' ? BUILD_RUNTIME : BUILD_PRECOMPILED,
                                      word[1] ? rule : NULL, *word == 'K', 0, false};
        } else if (word[1] == '=' && kept) {
            read_measure(&sketch->trials[count - 1][part->trial_count - 1], word);
        } else if (strchr(word, ':')) {
            struct recorded_trial trial = read_trial(word);
            bool lost = trial.status == STATUS_PASS && (setting & PASSES_LOST);
            bool dropped = trial.status == STATUS_UNSUPPORTED && (setting & (PRUNED | PASSES_LOST));
            kept = trial.plan.reach == REACH_DEFAULT || !(lost || dropped);
            part->passes_lost |= lost && !kept;
            part->judged = part->judged || status_judged(trial.status);
            if (kept)
                sketch->trials[count - 1][part->trial_count++] = trial;
        }
    }
    return (struct case_record){sketch->parts, count, strstr(text, "...") != NULL};
}

struct bench {
    struct run runs[SIDE_COUNT];
    struct run_device devices[SIDE_COUNT];
    struct diff_source sources[SIDE_COUNT];
    unsigned setting;
    struct diff_options options;
    struct diff diff;
};

static struct bench *bench_begin(unsigned setting)
{
    struct bench *bench = memory_allocate(1, sizeof *bench);
    bench->options =
        (struct diff_options){.thresholds = {4, 2, 16 << 20, 1.25, 10}, .min_compared_percent = 99};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        bench->devices[side].environment.cudnn_version =
            side == SIDE_NEW && (setting & UPGRADE) ? 91900 : 91400;
        bench->runs[side] = (struct run){.devices = {&bench->devices[side], 1, 1}};
        bench->runs[side].lists_mode_b =
            !(setting & (side == SIDE_OLD ? OLD_NO_MODE_B : NEW_NO_MODE_B));
    }
    bench->setting = setting;
    diff_begin(&bench->diff, bench->runs, bench->sources, &bench->options);
    return bench;
}

static void bench_add(struct bench *bench, const char *words, const char *old, const char *new)
{
    struct conv_case conv;
    struct error error;
    struct sketch sketches[SIDE_COUNT] = {0};
    assert_true(case_parse(words, &conv, &error));
    struct case_record records[] = {read_sketch(&sketches[SIDE_OLD], old, bench->setting),
                                    read_sketch(&sketches[SIDE_NEW], new, bench->setting)};
    if (diff_wants_case(&bench->diff, &conv))
        diff_add_case(&bench->diff, &conv, records);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (int part = 0; part < PARTS_MAX; part++)
            for (int job = 0; job < JOBS_MAX; job++)
                rule_free(&sketches[side].rules[part][job]);
}

/* Ends the bench, and gives the exit status and the groups: "1 newly_failing/eng9". */
static inline struct case_text bench_end(struct bench *bench)
{
    struct text text = {0};
    diff_finish(&bench->diff);
    text_printf(&text, "%d", bench->diff.verdict);
    for (size_t i = 0; i < bench->diff.groups.count; i++) {
        const struct diff_key *key = &bench->diff.groups.items[i].key;
        text_printf(&text, " %s%s%s%s", change_traits(key->kind)->name,
                    *key->family.name ? "/" : "", key->family.name, key->expected ? "!" : "");
    }
    struct case_text result;
    string_copy(result.text, sizeof result.text, text_string(&text));
    text_free(&text);
    diff_free(&bench->diff);
    rule_free(&bench->options.where);
    defect_list_free(&bench->options.expect);
    free(bench);
    return result;
}

static inline struct case_text outcome(unsigned setting, const char *old, const char *new)
{
    struct bench *bench = bench_begin(setting);
    bench_add(bench, CASE, old, new);
    return bench_end(bench);
}

#define EXPECT(setting, old, new, expected) \
    assert_string_equal(outcome(setting, old, new).text, expected)

#define GOOD "P R eng0:default:pass"
