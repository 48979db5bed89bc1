#include "io/json.h"

#include <string.h>

void json_refuse(json_reader *in, const char *problem) {
    if (!in->problem) in->problem = problem;
}

bool json_take(json_reader *in, const char *word) {
    if (in->problem) return false;
    while (*in->at == ' ' || *in->at == '\t' || *in->at == '\n' || *in->at == '\r') in->at++;
    size_t length = strlen(word);
    if (strncmp(in->at, word, length) != 0) return false;
    in->at += length;
    return true;
}

bool json_has_item(json_reader *in, const char *brackets, int64_t seen) {
    if (seen == 0 && !json_take(in, (char[]){brackets[0], 0}))
        json_refuse(in, brackets[0] == '{' ? "expected an object" : "expected a list");
    if (json_take(in, brackets + 1)) return false;
    if (seen > 0 && !json_take(in, ",")) json_refuse(in, "expected a comma or a closing bracket");
    return !in->problem;
}

static bool is_surrogate(uint32_t code) { return code >= 0xd800 && code < 0xe000; }

bool is_utf8(const char *text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code = *at++;
        if (code < 0x80) continue;
        if (code < 0xc0 || code >= 0xf8) return false;
        int more = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
        code &= 0x3fU >> more;
        for (int i = 0; i < more; i++) {
            if ((*at & 0xc0) != 0x80) return false;
            code = code << 6 | (*at++ & 0x3f);
        }
        if (code < least[more] || code > 0x10ffff || is_surrogate(code)) return false;
    }
    return true;
}

static char *put_utf8(char *out, uint32_t code) {
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(more ? (0xff80U >> more & 0xff) | code >> 6 * more : code);
    while (more-- > 0) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* The four digits after \u, or 0 if that is not what comes next. */
static uint32_t read_unit(json_reader *in) {
    if (in->at[0] != '\\' || in->at[1] != 'u') return 0;
    uint32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = (unsigned char)in->at[i], letter = (digit | 0x20) - 'a';
        if (digit >= '0' && digit <= '9')
            unit = unit * 16 + digit - '0';
        else if (letter >= 0 && letter < 6)
            unit = unit * 16 + 10 + letter;
        else
            return 0;
    }
    in->at += 6;
    return unit;
}

/* The character that a backslash stands for, or 0 if there is none. */
static uint32_t read_escape(json_reader *in) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = in->at[1] ? strchr(letters, in->at[1]) : NULL;
    if (letter) {
        in->at += 2;
        return (uint32_t)meanings[letter - letters];
    }
    uint32_t high = read_unit(in);
    if (!is_surrogate(high)) return high;
    uint32_t low = read_unit(in);
    return high < 0xdc00 && low >= 0xdc00 && low < 0xe000 ? 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00) : 0;
}

/* No character is longer than its escape, so the writing never overtakes the reading. */
const char *json_string(json_reader *in) {
    if (!json_take(in, "\"")) json_refuse(in, "expected a string");
    char *text = in->at, *out = text;
    while (!in->problem && *in->at != '"') {
        if ((unsigned char)*in->at < ' ') {
            json_refuse(in, "a string has no end, or holds a control character");
        } else if (*in->at != '\\') {
            *out++ = *in->at++;
        } else {
            uint32_t code = read_escape(in);
            if (code == 0) json_refuse(in, "a string has a bad escape or a zero character");
            out = code ? put_utf8(out, code) : out;
        }
    }
    if (in->problem) return "";
    in->at++;
    *out = 0;
    if (!is_utf8(text)) json_refuse(in, "a string is not UTF-8");
    return in->problem ? "" : text;
}

const char *json_key(json_reader *in) {
    const char *key = json_string(in);
    if (!json_take(in, ":")) json_refuse(in, "expected a colon");
    return key;
}

int64_t json_count(json_reader *in) {
    if (!json_take(in, "") || *in->at < '0' || *in->at > '9') json_refuse(in, "expected a whole number, 0 or more");
    int64_t value = 0;
    for (; !in->problem && *in->at >= '0' && *in->at <= '9'; in->at++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, *in->at - '0', &value))
            json_refuse(in, "a number is too large");
    return in->problem ? 0 : value;
}

void json_write_string(FILE *out, const char *text) {
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ')
            fprintf(out, "\\u%04x", *at);
        else if (*at == '"' || *at == '\\')
            fprintf(out, "\\%c", *at);
        else
            fputc(*at, out);
    }
    fputc('"', out);
}
