#include "spec/job.h"

#include "base/hash.h"
#include "base/text.h"
#include "spec/engine_name.h"

/* Near a plan without textures, one case in this many still looks for plans with them. */
enum { TEXTURE_PERIOD = 16 };

bool job_draws_textures(const struct job *job)
{
    const struct selection *selection = &job->selection;
    struct plan near = {0};
    string_copy(near.name, sizeof near.name, selection->near);
    return selection->knobs > 0 && (!near.name[0] || engine_name_uses_textures(&near) ||
                                    hash_pair(case_hash(&job->conv), 0) % TEXTURE_PERIOD == 0);
}
