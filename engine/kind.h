/* How lanes plug in. `main` hands the core one Registry; the core knows no stage, kind or lane by name.
 * docs/architecture.md shows the path of a step. */
#pragma once

#include "engine/base/text.h"
#include "engine/manifest/field.h"

typedef struct Step Step; /* step.h */
typedef struct View View; /* campaign/view.h */
typedef struct Verb Verb; /* cli/cli.h */
typedef struct Kind Kind;

typedef struct {
    const char *name;
    const char *default_kind;
    bool measures; /* its steps are never cached, and run alone on the host */
} Stage;

/* An input or output of a kind. A list ends with { 0 }. */
typedef struct {
    const char *name;
    const char *help;
    const char *file; /* of an output */
    bool kept;        /* an output that every campaign folder holds a copy of */
    bool optional;    /* an input that may be left out */
} Port;

typedef enum {
    ROLE_ORDINARY,
    /* Comes before the measuring step that it is `of`, with that step's axes, recipe and inputs, and is carried out
     * by that step's `run`. Its outputs become that step's inputs, named STAGE.OUTPUT. */
    ROLE_REHEARSAL,
    /* Takes the outputs of every instance of the steps that it is `of`, and of their rehearsals. Never cached. */
    ROLE_JUDGE,
} Role;

/* One instance of a step that has ended. */
typedef struct {
    const char *id;
    const Kind *kind;
    const Json *axes;
    const Json *files;    /* the path of each output by name; for a judge, also of those that a rehearsal gave it */
    const char *mismatch; /* for a judge: what the step itself found wrong, or NULL */
} Finished;

typedef struct {
    GPtrArray *refusals; /* owned sentences, each a reason not to publish */
    Json *summary;       /* what the raw rows give, in the form of a time step's summary; or NULL */
} Findings;

/* The run that a step is resolved for. */
typedef struct {
    const char *results;    /* the folder of earlier campaigns; it need not exist */
    const char *name;       /* the manifest's, under which they lie */
    const GPtrArray *tasks; /* every Task of the plan (plan/plan.h), selected or not */
} Occasion;

typedef bool (*RunFunction)(Step *step, GError **error);

struct Kind {
    const Stage *stage;
    const char *name; /* NULL where the stage has just this one */
    const char *help;
    int version; /* part of the key: raise it when the same recipe would give other outputs */
    int mends;   /* raise it instead when only wrong outputs change: cached results lapse, and pins still apply */
    Role role;
    const Field *fields;
    const Port *inputs;
    const Port *outputs;  /* NULL: the manifest declares them */
    bool takes_any_input; /* besides those in `inputs` */
    bool reads_in_place;  /* it only reads its inputs and runs nothing of the user's, so they need not be copied */
    bool uses_all_cores;  /* `threads` defaults to all the slots */

    /* Runs in a process of its own, in an empty folder. A kind that needs a slow-loading library names a `worker`
     * in libexec/engine instead, whose main passes the function to worker_main. */
    RunFunction run;
    const char *worker;
    /* Instead of either: the arguments of a program that is the whole step. The first names one of its programs. */
    GStrv (*command_line)(const Json *fields);

    /* Optional. Refuses bound fields that do not go together, before anything runs. `switches` holds the names of
     * the lanes' `run` switches that were given; it is NULL when nothing is to run. */
    bool (*check)(const Json *fields, const GPtrArray *switches, GError **error);
    /* Optional. Looks at what the fields name outside the store, once, before any step starts; `plan` calls it too. It
     * returns an object whose member "key", if it has one, enters the step's key. `run` gets the whole object from
     * step_resolved, and must work from that and not look again. exec/question.h lets a worker do the looking.
     * A rehearsal runs as the step that it is `of`, and gets what that step's kind resolves. Its own `resolve` is
     * called by plan_new instead: only if its fields name a source, with no `results`, and the whole object becomes
     * its field RESOLVED_FIELD. */
    Json *(*resolve)(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error);
    /* Optional. Derives the step's results anew from its raw outputs and adds to `findings`. An error is a refusal. */
    bool (*recheck)(const Finished *step, Findings *findings, GError **error);
    /* Optional. Describes all instances of one step, from their kept outputs, for reports in any format. */
    bool (*present)(const Finished *instances, size_t count, View *view, GError **error);
    /* Optional, for a kind that measures. Sets one instance in two campaigns against itself, from its kept outputs.
     * Returns {same_host, host_before, host_after, results}; campaign/difference.h gives the fields of a result. */
    Json *(*compare)(const Finished *before, const Finished *after, GError **error);
};

/* An option of `run` and `pin` that takes no value. */
typedef struct {
    const char *name;
    const char *help;
} Switch;

/* A topic of `engine list`. */
typedef struct {
    const char *name;
    /* Appends objects that have the same members, each a text or null; the last may be long. */
    void (*add_rows)(Json *rows);
} Listing;

/* Each list is optional, and ends with NULL or { 0 }. */
typedef struct {
    const Kind *const *kinds;
    const Section *const *sections;
    const Document *const *documents;
    const Verb *const *verbs;
    const Switch *switches;
    const Listing *listings;
} Lane;

typedef struct {
    const Stage *const *stages;
    const Lane *const *lanes;
    const char *commit; /* of the source that the program was built from */
} Registry;

/* "generate/command", or "calibrate". */
ShortText kind_label(const Kind *kind);
const Port *port_find(const Port *ports, const char *name);

/* Borrowed pointers; kinds come in the order of their stages. */
GPtrArray *registry_kinds(const Registry *registry);
GPtrArray *registry_sections(const Registry *registry);
const Kind *registry_find_kind(const Registry *registry, const char *stage, const char *name);
