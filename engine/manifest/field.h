/* Field tables. One table says what a manifest may write or what a written file holds; validation, defaults, help
 * and the JSON Schemas all come from it. A table ends with { 0 }.
 *
 * Binding a table to YAML (bind.h) gives JSON in which every default is filled in and every $name replaced. That JSON
 * goes into the step's key and to its kind. An optional field without a default is absent from it. */
#pragma once

#include "engine/base/json.h"

typedef enum {
    FIELD_TEXT,
    FIELD_BOOL,
    FIELD_INT,
    FIELD_NUMBER,
    FIELD_DURATION, /* 500ms; bound as nanoseconds */
    FIELD_BYTES,    /* 256MiB; bound as bytes */
    FIELD_PERCENT,  /* 5%; bound as 0.05 */
    FIELD_CHOICE,   /* one of `choices` */
    FIELD_DIGEST,   /* 64 hex digits */
    /* Shell text, kept as written. The vars that it mentions and the programs that it names enter the key. */
    FIELD_COMMAND,
    /* A name on PATH, or a path, used in place; step_program() finds it. Its digest enters the key. */
    FIELD_PROGRAM,
    /* A path whose snapshot becomes an input, named as the field with a dot before it. In a list, .1, .2 and
     * so on follow. */
    FIELD_SOURCE,
    /* A path that is read in place, bound as absolute; only among a kind's own fields. It stays out of the key, so the
     * kind's `resolve` must say what is there. A relative path to a file also counts as a program.
     * One of its `choices`, if it has any, is a name and stays as written. */
    FIELD_PATH,
    FIELD_OBJECT, /* the members in `fields` */
    FIELD_LIST,   /* of `element`; a manifest may write a single scalar without brackets */
    FIELD_MAP,    /* any keys, each with an `element` */
    FIELD_ONE_OF, /* the first of `fields` that suits what was written: a scalar, a list or a map */
    /* An entry of the catalog `section`, by name or inline; bound as its fields and its "name". */
    FIELD_ENTRY,
    /* A list of those, or a map from new names to those; bound as an array. */
    FIELD_ENTRIES,
    FIELD_ANY, /* any JSON; only in written files */
} FieldType;

/* Starts a bound FIELD_PROGRAM that lies in one of the step's inputs; the path from its scratch folder follows. */
#define PROGRAM_IN_INPUTS "$inputs/"

typedef struct Field Field;

/* A catalog section, as one kind reads it. */
typedef struct {
    const char *name;  /* the top-level key, such as "tiers" */
    const char *noun;  /* one entry, for messages */
    const char *owner; /* STAGE/KIND, which an entry's `for` names where kinds share the section */
    const Field *fields;
} Section;

struct Field {
    const char *name;
    FieldType type;
    const char *help;
    bool required;        /* and, for a list or map in a manifest, not empty */
    const char *fallback; /* the default, as a manifest would write the scalar */
    double min, max;      /* of a number in a manifest; a `max` of 0 sets no limit */
    const char *const *choices;
    const Field *fields;
    const Field *element;
    const Section *section;
    bool all_by_default; /* FIELD_ENTRIES: when left out, every entry of the section */
    bool ordered;        /* FIELD_MAP: order matters, so it is bound as an array of {name, value} */
    bool verbatim;       /* $name is not replaced here: the kind gives it a meaning of its own */
    bool structural;     /* read from the YAML by the planner, and left out of the binding */
    bool nullable;       /* in a written file */
    bool open;           /* FIELD_OBJECT in a written file: it may have more members */
};

/* A kind of file that the engine writes. */
typedef struct {
    const char *name; /* schemas/NAME.schema.json */
    const char *help;
    int version;        /* of the format; the file's "version" member */
    const Field *value; /* the whole file, or each line of it */
} Document;

const Field *field_find(const Field *fields, const char *name);
/* What the field takes, in words: "a whole number from 1 to 19". */
char *field_describe(const Field *field);

/* Whether JSON from a file has the shape that `field` gives. The message names the place by its dotted path. */
bool field_check(const Field *field, const Json *value, GError **error);
/* The same for a whole document, after checking its version. */
bool document_check(const Document *document, const Json *value, GError **error);
Json *document_read(const Document *document, const char *path, GError **error);
/* An object that holds the document's version. */
Json *document_new(const Document *document);
