#include "import/python/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct lexer {
    struct span rest;
    enum comments comments;
    struct tokens tokens;
    ARRAY(unsigned) open; /* the brackets not yet closed */
    struct token next;    /* what is known of the coming token's place */
    bool flattened;       /* this line has a whole script, and a comment in it */
    bool in_field;        /* of an f-string */
    bool saw_call;        /* of a convolution */
    bool in_traceback;    /* after such a call */
};

bool token_is(const struct token *token, const char *text)
{
    return token->kind != TOKEN_STRING && token->kind != TOKEN_END && *token->text.at == *text &&
           span_equals(token->text, text);
}

static bool starts_with(struct span span, const char *start)
{
    return span_equals(span_limit(span, strlen(start)), start);
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static void push(struct lexer *lexer, enum token_kind kind, struct span text, const char *end)
{
    lexer->next.kind = kind;
    lexer->next.text = text;
    ARRAY_PUSH(&lexer->tokens.list, lexer->next);
    lexer->next.starts_line = lexer->next.spaced = lexer->next.in_string = false;
    lexer->rest.at = end;
}

static void match_bracket(struct lexer *lexer, char bracket)
{
    struct token *tokens = lexer->tokens.list.items;
    unsigned here = (unsigned)lexer->tokens.list.count - 1;
    if (strchr("([{", bracket)) {
        ARRAY_PUSH(&lexer->open, here);
    } else if (lexer->open.count) {
        struct token *opening = &tokens[lexer->open.items[lexer->open.count - 1]];
        if (*opening->text.at != (bracket == ')' ? '(' : bracket == ']' ? '[' : '{'))
            return;
        opening->partner = here;
        lexer->open.count--;
    }
}

static void read_symbol(struct lexer *lexer)
{
    static const char *const longer[] = {"**=", "//=", "<<=", ">>=", "...", "**", "//",
                                         "<<",  ">>",  "==",  "!=",  "<=",  ">=", "+=",
                                         "-=",  "*=",  "/=",  "%=",  "->",  ":="};
    const char *at = lexer->rest.at;
    size_t length = 1;
    for (size_t i = 0; i < COUNT_OF(longer) && length == 1; i++)
        if (*at == *longer[i] && starts_with(lexer->rest, longer[i]))
            length = strlen(longer[i]);
    push(lexer, TOKEN_SYMBOL, (struct span){at, at + length}, at + length);
    if (strchr("()[]{}", *at))
        match_bracket(lexer, *at);
    if (*at == '`') /* a smiley in the prose must not swallow the code */
        lexer->open.count = 0;
}

/* Fails on an apostrophe, and on triple quotes that people use as a code fence. */
static bool read_string(struct lexer *lexer)
{
    const char quote[] = {*lexer->rest.at, '\0'};
    const char *triple = *quote == '"' ? "\"\"\"" : "'''";
    const char *closing = starts_with(lexer->rest, triple) ? triple : quote;
    struct span inside = {lexer->rest.at + strlen(closing), lexer->rest.end};
    inside =
        closing == triple ? span_limit(inside, 16384) : span_before(span_limit(inside, 1024), "\n");
    struct span text = span_before(inside, closing);
    if (text.end == inside.end || span_has(text, "import torch") ||
        (closing == quote && span_has(text, "= torch."))) {
        lexer->rest.at = inside.at;
        return false;
    }
    push(lexer, TOKEN_STRING, text, text.end + strlen(closing));
    return true;
}

static void read_tokens(struct lexer *lexer);

/* Follows the f-string that was just read with the tokens of each of its fields that has a call. */
static void read_fields(struct lexer *lexer)
{
    const struct span rest = lexer->rest;
    const struct span string = lexer->tokens.list.items[lexer->tokens.list.count - 1].text;
    size_t open = lexer->open.count;
    const char *start = NULL;
    int depth = 0;
    lexer->in_field = true;
    for (const char *at = string.at; at < string.end; at++) {
        start = *at == '{' && depth++ == 0 ? at : start;
        if (*at != '}' || depth == 0 || --depth > 0)
            continue;
        lexer->rest = (struct span){start, at + 1};
        if (start[1] == '{' || !span_has(lexer->rest, "(") || span_has(lexer->rest, "\n"))
            continue;
        lexer->next.in_string = true;
        read_tokens(lexer);
        lexer->open.count = MIN(lexer->open.count, open);
    }
    lexer->in_field = false;
    lexer->rest = rest;
}

static void read_word(struct lexer *lexer)
{
    const char *start = lexer->rest.at;
    const char *end = lexer->rest.end;
    bool number = isdigit((unsigned char)*start);
    const char *at = start;
    while (at < end && (is_name_character(*at) ||
                        (number && (*at == '.' || (*at == '-' && tolower(at[-1]) == 'e')))))
        at++;
    struct span word = {start, at};
    if (at < end && (*at == '\'' || *at == '"')) {
        lexer->rest.at = at;
        if (name_among(word, "f r b u rb fr rf") && read_string(lexer)) {
            if (span_has(word, "f") && !lexer->in_field)
                read_fields(lexer);
            return;
        }
        at++; /* as in "doesn't" */
    }
    if (lexer->next.starts_line && name_among(word, "import def class"))
        lexer->open.count = 0;
    lexer->saw_call |= at < end && *at == '(' && span_has(word, "onv");
    push(lexer, number ? TOKEN_NUMBER : TOKEN_NAME, word, at);
}

static void skip_line(struct lexer *lexer)
{
    lexer->rest.at = span_before(lexer->rest, "\n").end;
}

/* A traceback repeats lines of the script, which must not run twice. A listing numbers them. */
static void skip_margin(struct lexer *lexer, struct span line)
{
    lexer->in_traceback |= lexer->saw_call && span_has(span_limit(line, 120), "Traceback (most");
    if (starts_with(line, "File \"") && span_length(line) < 400 &&
        !span_has(line, "import torch")) {
        lexer->rest.at = MIN(line.end + 1, lexer->rest.end);
        if (!span_take(&(struct span){lexer->rest.at, lexer->rest.end}, "File \""))
            skip_line(lexer);
        return;
    }
    struct span code = line;
    while (code.at < code.end && strchr("-> ", *code.at))
        code.at++;
    int64_t number;
    if (lexer->open.count || !span_take_integer(&code, &number) || !starts_with(code, " "))
        return;
    if (lexer->in_traceback)
        code.at = code.end;
    for (lexer->next.indent = -1; code.at < code.end && *code.at == ' '; code.at++)
        lexer->next.indent++;
    lexer->rest.at = code.at;
}

static void start_line(struct lexer *lexer)
{
    struct span line = span_before(lexer->rest, "\n");
    if (lexer->comments == COMMENTS_ONLY)
        line.at = starts_with(line, "#") ? line.at + 1 : line.end;
    int indent = 0;
    for (; line.at < line.end && (*line.at == ' ' || *line.at == '\t'); line.at++)
        indent += *line.at == '\t' ? 8 - indent % 8 : 1;
    lexer->rest.at = line.at;
    lexer->next = (struct token){
        .indent = indent,
        .starts_line = true,
        .spaced = true,
        .torch_line = span_has(line, "torch") || span_has(line, "nn.") || span_has(line, "onv"),
    };
    lexer->flattened = span_has(span_before(line, "#"), "import torch") &&
                       span_has(span_after(line, "#"), "(") && span_has(line, "onv") &&
                       span_has(line, "torch.");
    lexer->tokens.comments_unended |= lexer->flattened;
    skip_margin(lexer, line);
}

static void join_bracketed_lines(struct tokens *tokens)
{
    size_t inside_until = 0;
    for (size_t i = 0; i < tokens->list.count; i++) {
        struct token *token = &tokens->list.items[i];
        token->starts_line &= i > inside_until || i == 0;
        inside_until = MAX(inside_until, token->partner);
    }
}

static void read_tokens(struct lexer *lexer)
{
    while (lexer->rest.at < lexer->rest.end) {
        char character = *lexer->rest.at;
        bool continued = starts_with(lexer->rest, "\\\n");
        if (character == '\n' || continued) {
            lexer->rest.at += 1 + continued;
            start_line(lexer);
            lexer->next.starts_line = !continued;
        } else if (character == '#' && lexer->comments != COMMENTS_READ && !lexer->flattened) {
            skip_line(lexer);
        } else if (character == ' ' || character == '\t' || character == '\\') {
            lexer->rest.at++;
            lexer->next.spaced = true;
        } else if (character == '"' || character == '\'') {
            read_string(lexer);
        } else if (is_name_character(character)) {
            read_word(lexer);
        } else {
            read_symbol(lexer);
        }
    }
}

struct tokens tokens_read(struct span text, enum comments comments)
{
    struct lexer lexer = {.rest = text, .comments = comments};
    start_line(&lexer);
    read_tokens(&lexer);
    lexer.next = (struct token){.starts_line = true, .indent = -1};
    push(&lexer, TOKEN_END, (struct span){text.end, text.end}, text.end);
    join_bracketed_lines(&lexer.tokens);
    free(lexer.open.items);
    return lexer.tokens;
}
