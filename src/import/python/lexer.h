/* Splits Python into tokens, as it is pasted: amid prose, cut off, or all on one line.
 *
 * Nothing is an error. What cannot be Python becomes tokens that no statement takes. */
#pragma once

#include "base/memory.h"
#include "import/span.h"

#include <stdbool.h>
#include <stddef.h>

enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SYMBOL };

struct token {
    struct span text; /* of a string, without its quotes */
    enum token_kind kind;
    int indent;       /* of its line */
    unsigned partner; /* of an opening bracket, its closing one; 0 if it has none */
    bool starts_line; /* never within brackets */
    bool spaced;      /* something parts it from the token before */
    bool in_string;   /* it opens a field of the f-string before it */
    bool torch_line;  /* its line uses PyTorch, and so is not mere prose */
};

/* The last token is TOKEN_END. Release with free(tokens.list.items). */
struct tokens {
    ARRAY(struct token) list;
    bool comments_unended; /* the script is on one line, so a comment's end cannot be seen */
};

enum comments {
    COMMENTS_SKIPPED,
    COMMENTS_ONLY, /* the script is quoted with `#`: read those lines and no others */
    COMMENTS_READ, /* the text is generated and has none, so any `#` quotes it */
};

struct tokens tokens_read(struct span text, enum comments comments);

/* Whether it is that name or symbol. */
bool token_is(const struct token *token, const char *text);
