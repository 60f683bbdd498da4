// explore_scenario.c, written for Relacy. The argument is the number of schedules.
#include <cstdlib>
#include <sstream>

#include <relacy/relacy.hpp>

struct Scenario : rl::test_suite<Scenario, 3> {
    rl::mutex own[3], shared;
    rl::var<int> count;

    void before()
    {
        count($) = 0;
    }

    void thread(unsigned index)
    {
        for (int round = 0; round < 2; round++) {
            own[index].lock($);
            own[index].unlock($);
            shared.lock($);
            count($) += 1;
            shared.unlock($);
        }
    }

    void after()
    {
        RL_ASSERT(count($) == 6);
    }
};

int main(int, char **arguments)
{
    rl::test_params parameters;
    parameters.search_type = rl::sched_random;
    parameters.iteration_count = std::atol(arguments[1]);
    return rl::simulate<Scenario>(parameters) ? 0 : 1;
}
