/* Follows a script far enough to know the shapes that reach its convolutions.
 *
 * Nothing is executed: tensors are only shapes, and no name reaches outside this folder. What
 * cannot be worked out from literals is an unknown value that remembers its text, so a result is
 * either certain or says what it lacks. Time, memory and depth are bounded. */
#pragma once

#include "base/interner.h"
#include "base/memory.h"
#include "import/draft.h"
#include "import/python/lexer.h"

#include <stdbool.h>
#include <stdint.h>

enum { LIST_MAX = 256, ARGUMENTS_MAX = 32, NESTING_MAX = 100 };

enum kind {
    KIND_UNKNOWN,
    KIND_NONE,
    KIND_INTEGER, /* True and False too */
    KIND_REAL,
    KIND_STRING,
    KIND_LIST, /* or tuple */
    KIND_DICTIONARY,
    KIND_TORCH, /* a name in PyTorch, or a built-in, known by its last part */
    KIND_NUMPY,
    KIND_METHOD, /* of a built-in kind */
    KIND_TENSOR,
    KIND_LAYER, /* one of PyTorch's */
    KIND_AUTOCAST,
    KIND_FUNCTION, /* the script's own, as are the next two */
    KIND_CLASS,
    KIND_INSTANCE,
    KIND_SCOPE,
};

enum typing { TYPING_UNSEEN, TYPING_DEFAULT, TYPING_NAMED, TYPING_UNKNOWN };

struct element_type {
    enum typing typing;
    struct span name; /* "float16"; for TYPING_UNKNOWN, the text in the way */
};

enum device { DEVICE_UNKNOWN, DEVICE_CPU, DEVICE_GPU };

struct abstract_tensor {
    struct numbers size; /* with no dimensions if even their number is unknown */
    int place[DIMS_MAX]; /* of each dimension in memory, 0 being outermost */
    bool place_unknown;
    struct element_type type;
    enum device device;
    struct span culprit; /* the text that left a size unknown */
};

struct binding {
    struct span name;
    struct value *value;
    int64_t written; /* when: see python.clock */
    struct binding *next;
};

struct value {
    enum kind kind;
    struct span text; /* a name, a string's contents, or the text that is unknown */
    int64_t integer;
    double real;
    int count; /* of a list's items */
    struct value **items;
    struct binding *members;
    /* A method's receiver, a function's or a scope's enclosing scope, an instance's class, a
     * class's base; for a convolution layer, the text that made it. */
    struct value *owner;
    struct abstract_tensor *tensor;
    struct call *call; /* what made a layer; NULL for a convolution, which has attributes */
    size_t parameters, body, body_end; /* a function's tokens */
    struct value *self;                /* of a function that is bound */
    struct value *autocast;            /* that decorates a function */
    bool is_lambda;
    bool quantized; /* a name from one of PyTorch's `quantized` modules, or a layer of one */
    bool used;      /* a function, a class or a layer has been called */
    bool busy;      /* guards against cycles */
};

struct call {
    int count;
    struct value *positional[ARGUMENTS_MAX];
    struct value *keywords; /* a dictionary */
    struct value *doubt;    /* unless NULL, an unknown that may hold any argument not seen */
    struct span text;
};

/* A convolution that the script performs, or at least defines. */
struct use {
    struct draft draft; /* its op is that of the forward call */
    const char *mark;
    enum device device;
    unsigned assumptions; /* a bit for each enum assumption */
    bool backward;        /* the call computes both gradients */
    bool one_gradient;    /* the call computes the gradient that is the draft's op */
    bool is_reference;    /* a fused call computes the same, and is the one in question */
    bool vague;           /* nothing at all is known of its tensors */
};

enum assumption {
    ASSUMED_F32,
    ASSUMED_ONE_TYPE,
    ASSUMED_BF16,
    ASSUMED_UNEVEN_PADDING,
    ASSUMED_PADDED_INPUT,
    ASSUMED_PAIRING,
    ASSUMED_DEFAULT_ARGUMENTS,
    ASSUMED_FORWARD_ONLY,
    ASSUMED_ALL_PASSES,
    ASSUMED_COMMENTS_END,
    ASSUMED_PRINTED_SIZES,
    ASSUMED_PLAIN_REFERENCE,
    ASSUMPTION_COUNT,
};

enum flow { FLOW_ON, FLOW_CONTINUE, FLOW_BREAK, FLOW_RETURN };

struct overwrite {
    struct binding *binding;
    struct value *old;
};

struct python {
    const struct token *tokens;
    size_t at, end; /* the tokens being read */
    int nesting;
    int64_t budget; /* of work; at 0 everything returns */
    ARRAY(void *) allocations;

    struct value *scope;
    struct value *last_class; /* takes the methods that lost their indentation */
    struct value *result;     /* of the function being run */
    enum flow flow;
    int loops; /* how many are being run */

    /* Code that may or may not run is followed, and what it changed is then doubted. */
    int64_t clock, doubtful_since;
    ARRAY(struct overwrite) overwrites;

    struct element_type default_type, autocast;
    enum device default_device;
    unsigned assumptions; /* that hold for every use from now on */

    ARRAY(struct value *) definitions; /* functions, classes and convolution layers */
    ARRAY(struct use) uses;
    struct value *printed;      /* a tensor for each name whose sizes the text prints */
    struct interner understood; /* where the names are whose calls were followed */
};

/* value.c. Everything lives until python_free. No function returns NULL unless it says so. */
void python_start(struct python *python, const struct tokens *tokens);
void python_free(struct python *python);
void python_understand(struct python *python, struct span name);
bool python_understood(const struct python *python, struct span name);
void *python_allocate(struct python *python, size_t size);
struct value *value_new(struct python *python, enum kind kind, struct span text);
struct value *value_integer(struct python *python, int64_t integer);
struct value *value_not_finite(struct python *python, struct span text);
struct value *value_tensor(struct python *python, const struct abstract_tensor *tensor);
struct value *value_list(struct python *python, struct value *const items[], int count);
struct value *value_from_numbers(struct python *python, const struct numbers *numbers,
                                 struct span culprit);
struct value *value_copy_deeply(struct python *python, struct value *value);
/* The first of the two that is unknown, or else a new unknown. */
struct value *value_blame(struct python *python, struct value *a, struct value *b,
                          struct span text);
struct value *value_merge(struct python *python, struct value *a, struct value *b);
int value_truth(const struct value *value);                    /* 1, 0, or -1 for unknown */
int value_equal(const struct value *a, const struct value *b); /* 1, 0, or -1 for unknown */
struct value *member_find(struct python *python, const struct value *holder,
                          struct span name); /* or NULL */
void member_set(struct python *python, struct value *holder, struct span name, struct value *value);
void members_copy(struct python *python, struct value *to, const struct value *from);
/* The argument that `signature`, names parted by spaces, calls `name`; NULL if it was left out. */
struct value *call_argument(struct python *python, const struct call *call, const char *signature,
                            const char *name);

/* operator.c */
struct value *operate(struct python *python, struct span operation, struct value *left,
                      struct value *right, struct span text);
struct value *builtin_call(struct python *python, struct span name,
                           const struct call *call); /* or NULL */
struct value *container_method(struct python *python, struct value *method,
                               const struct call *call);

/* expression.c. These read from python->at on. */
const struct token *python_peek(const struct python *python);
bool python_accept(struct python *python, const char *text);
/* The next `text` outside brackets, or else `end`. */
size_t python_find(const struct python *python, size_t from, size_t end, const char *text);
struct value *expression_read(struct python *python);
struct value *expression_read_list(struct python *python); /* `a, b` is a list */
/* Unknown unless the tokens are exactly one expression. Leaves python->at alone. */
struct value *expression_read_range(struct python *python, size_t from, size_t end);
struct value *attribute_get(struct python *python, struct value *holder, struct span name,
                            struct span text);

/* call.c */
struct call *call_read(struct python *python, size_t opening, struct span text);
struct value *call_value(struct python *python, struct value *callee, const struct call *call);
struct value *call_with(struct python *python, struct value *callee, struct value *argument,
                        struct span text);

/* statement.c */
void block_run(struct python *python, size_t from, size_t end);
void block_run_doubtful(struct python *python, size_t from, size_t end);
void target_assign(struct python *python, size_t from, size_t end, struct value *value);
size_t expression_skip(const struct python *python, size_t from);

/* compound.c. `branch` carries an `if` to its `else`. False: the token starts no such statement.
 */
bool compound_run(struct python *python, int *branch);

/* tensor.c */
struct abstract_tensor tensor_of(const struct value *value); /* all unknown if it is not one */
void tensor_set_layout(struct abstract_tensor *tensor, enum layout layout);
bool tensor_is_channels_last(const struct abstract_tensor *tensor);
struct element_type type_named(struct span name);
struct element_type type_of(const struct value *value);
/* The type in which a convolution runs. Adds to `assumptions`. */
struct element_type type_choose(struct element_type input, struct element_type weight,
                                struct element_type autocast, unsigned *assumptions);
/* An integer for every dimension, or a list; `usual` if `value` is NULL. Blames what is unknown. */
struct numbers numbers_of(const struct value *value, int count, int64_t usual,
                          struct span *culprit);
struct numbers sizes_of(const struct call *call, struct span *culprit); /* `2, 3` or `(2, 3)` */
/* Applies `.to()`, `.half()` and the like; false if the method is not one of those. */
bool tensor_convert(struct abstract_tensor *tensor, struct span method, const struct call *call);

/* creation.c */
struct value *tensor_create(struct python *python, const struct value *callee,
                            const struct call *call); /* or NULL */
/* Gives it these sizes, and the layout that the strides amount to; false if they are no list. */
bool tensor_restride(struct abstract_tensor *tensor, const struct value *sizes,
                     const struct value *strides);

/* printed.c */
void printed_read(struct python *python, struct span text);
/* `value`, unless that has no sizes and the text prints those of `name`. */
struct value *printed_or(struct python *python, struct span name, struct value *value);

/* reshape.c */
struct value *tensor_method(struct python *python, struct value *receiver, struct span method,
                            const struct call *call);
struct value *subscript_read(struct python *python, struct value *holder, size_t opening,
                             struct span text);

/* layer.c */
struct value *torch_call(struct python *python, struct value *callee, const struct call *call);
struct value *layer_apply(struct python *python, struct value *layer, const struct call *call);
struct value *module_method(struct python *python, struct value *module, struct span method,
                            const struct call *call);

/* convolution.c. The first two return NULL if the name is not a convolution's. */
struct value *convolution_create(struct python *python, const struct value *callee,
                                 const struct call *call);
struct value *convolution_call(struct python *python, const struct value *callee,
                               const struct call *call);
struct value *convolution_apply(struct python *python, struct value *layer,
                                const struct call *call);

/* epilogue.c */
/* The steps of a fused or quantised call. The last three may be NULL. */
struct fused_arguments {
    bool quantized, relu;
    const struct value *bias, *z, *alpha;
};
void epilogue_describe(struct fused_arguments arguments, struct chain *chain);
bool type_is_quantized(struct element_type type);
/* `torch.ops.quantized` packs a convolution's arguments first. These give the pack, and the call
 * that passes what is in it, or NULL. */
struct value *quantized_pack(struct python *python, const struct value *callee,
                             const struct call *call);
const struct call *quantized_unpack(struct python *python, const struct value *callee,
                                    const struct call *call);

/* form.c */
struct form {
    const char *names; /* without a final `2d` */
    const char *signature;
    bool layer, ranked, transposed, backward;
    bool relu;        /* one follows, in the same call of cuDNN */
    enum op gradient; /* the one that it computes, if it is not OP_FWD */
};
/* NULL if there is none. `call` may be NULL. Sets `rank` as name_rank gives it. */
const struct form *form_find(struct span name, bool layer, const struct call *call, int *rank);
/* The number of dimensions that ends a name such as `Conv2d`, or 0; and the name without it. */
int name_rank(struct span name, struct span *stem);
