/* The part of JSON that file headers use: objects, strings, and lists of whole numbers. */
#ifndef TALLOW_IO_JSON_H
#define TALLOW_IO_JSON_H

#include <stdio.h>

#include "tallow/base.h"

/* The first problem sticks, and every later read gives nothing, so a caller checks once at the end. */
typedef struct {
    char *start, *at; /* the text ends with a zero byte; strings are decoded over it */
    const char *problem;
} json_reader;

void json_refuse(json_reader *in, const char *problem);

/* Skips white space, then takes `word` if that is next. */
bool json_take(json_reader *in, const char *word);

/* Whether an object or list, given as "{}" or "[]", has an item after the `seen` that have been read. */
bool json_has_item(json_reader *in, const char *brackets, int64_t seen);

/* Strings are valid UTF-8 with no zero byte. A key is a string and its colon. */
const char *json_string(json_reader *in);
const char *json_key(json_reader *in);

/* A number from 0 to INT64_MAX. */
int64_t json_count(json_reader *in);

bool is_utf8(const char *text);
void json_write_string(FILE *out, const char *text);

#endif
