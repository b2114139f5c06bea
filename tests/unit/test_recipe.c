#include "unit.h"

#include "workflow/recipe.h"

#include <string.h>

TEST(any_value_comes_back_as_it_was)
{
    static const char *const values[] = {"", " 12 ", "two\nword 3 abc\n", "caf\xe9", "--for=8h"};
    struct recipe written = {0}, read = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        recipe_add(&written, INGREDIENT_OPTION, values[i]);
    recipe_add(&written, INGREDIENT_PRESET, "@tier a\n");
    struct text text = {0};
    recipe_format(&written, &text);

    assert_true(recipe_parse(&read, text_string(&text)));
    assert_int_equal(read.values[INGREDIENT_OPTION].count, COUNT_OF(values));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_string_equal(read.values[INGREDIENT_OPTION].items[i], values[i]);
    assert_string_equal(recipe_value(&read, INGREDIENT_PRESET), "@tier a\n");
    assert_null(recipe_value(&read, INGREDIENT_WORD));
    text_free(&text);
    recipe_free(&written);
    recipe_free(&read);
}

TEST(a_damaged_text_is_refused)
{
    static const char *const texts[] = {"word",        "word 3",       "word 3 ab", "word 1 ab\n",
                                        "word -1 a\n", "colour 1 a\n", " ",         "word 9 a\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct recipe recipe = {0};
        assert_false(recipe_parse(&recipe, texts[i]));
        recipe_free(&recipe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_comes_back_as_it_was),
        cmocka_unit_test(a_damaged_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
