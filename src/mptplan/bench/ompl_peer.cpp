// Native OMPL as a peer, with a compiled grid look-up for validity: the fastest fair set-up.
//
// Usage: ompl_peer SEED. Standard input takes two commands, with lengths in cells:
//   grid WIDTH HEIGHT, a line break, then a byte a cell, non-zero where the robot's centre may be
//   plan PLANNER MOTION TURNING_RADIUS X Y YAW GOAL_X GOAL_Y GOAL_YAW TARGET_LENGTH SECONDS
// Each plan prints SECONDS LENGTH VERTICES. LENGTH is inf where no path was found.
#include <ompl/base/objectives/PathLengthOptimizationObjective.h>
#include <ompl/base/spaces/DubinsStateSpace.h>
#include <ompl/base/spaces/RealVectorStateSpace.h>
#include <ompl/base/spaces/ReedsSheppStateSpace.h>
#include <ompl/geometric/SimpleSetup.h>
#include <ompl/geometric/planners/informedtrees/BITstar.h>
#include <ompl/geometric/planners/rrt/InformedRRTstar.h>
#include <ompl/geometric/planners/rrt/RRTConnect.h>
#include <ompl/geometric/planners/rrt/RRTstar.h>

#include <chrono>
#include <iomanip>
#include <iostream>

namespace ob = ompl::base;
namespace og = ompl::geometric;

// In cells. OMPL's default, a fifth of the map's diagonal, is slower among obstacles.
constexpr double CONNECT_RANGE = 40;

struct Grid {
    int width = 0, height = 0;
    std::vector<char> cells;

    bool isFree(double x, double y) const {
        return x >= 0 && y >= 0 && x < width && y < height && cells[size_t(y) * width + size_t(x)];
    }
};

static ob::StateSpacePtr makeSpace(const std::string &motion, double turningRadius, const Grid &grid) {
    ob::RealVectorBounds bounds(2);
    bounds.setLow(0);
    bounds.setHigh(0, grid.width);
    bounds.setHigh(1, grid.height);
    if (motion == "holonomic") {
        auto plane = std::make_shared<ob::RealVectorStateSpace>(2);
        plane->setBounds(bounds);
        return plane;
    }
    std::shared_ptr<ob::SE2StateSpace> space;
    if (motion == "dubins") space = std::make_shared<ob::DubinsStateSpace>(turningRadius);
    else space = std::make_shared<ob::ReedsSheppStateSpace>(turningRadius);
    space->setBounds(bounds);
    return space;
}

static ob::PlannerPtr makePlanner(const std::string &name, const ob::SpaceInformationPtr &information) {
    if (name == "rrtstar") return std::make_shared<og::RRTstar>(information);
    if (name == "informed-rrtstar") return std::make_shared<og::InformedRRTstar>(information);
    if (name == "bitstar") return std::make_shared<og::BITstar>(information);
    auto connect = std::make_shared<og::RRTConnect>(information);
    connect->setRange(CONNECT_RANGE);
    return connect;
}

static void plan(const Grid &grid) {
    std::string name, motion;
    double turningRadius, first[3], last[3], target, limit;
    std::cin >> name >> motion >> turningRadius >> first[0] >> first[1] >> first[2];
    std::cin >> last[0] >> last[1] >> last[2] >> target >> limit;
    const bool isCar = motion != "holonomic", restarts = name == "rrtconnect";

    const auto space = makeSpace(motion, turningRadius, grid);
    og::SimpleSetup setup(space);
    const auto information = setup.getSpaceInformation();
    setup.setStateValidityChecker([&](const ob::State *state) {
        if (isCar) state = state->as<ob::CompoundState>()->components[0];
        const double *position = state->as<ob::RealVectorStateSpace::StateType>()->values;
        return grid.isFree(position[0], position[1]);
    });
    information->setStateValidityCheckingResolution(1.0 / space->getMaximumExtent());  // One check a cell.
    ob::ScopedState<> start(space), goal(space);
    for (unsigned axis = 0; axis < space->getDimension(); ++axis) {
        start[axis] = first[axis];
        goal[axis] = last[axis];
    }
    setup.setStartAndGoalStates(start, goal);
    const auto objective = std::make_shared<ob::PathLengthOptimizationObjective>(information);
    objective->setCostThreshold(ob::Cost(target));
    setup.setOptimizationObjective(objective);
    const auto planner = makePlanner(name, information);
    setup.setPlanner(planner);
    setup.setup();

    using Clock = std::chrono::steady_clock;
    const auto began = Clock::now();
    const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - began).count(); };
    // Given a second or more as a number, OMPL would spend time starting and joining a timer thread.
    const ob::PlannerTerminationCondition outOfTime([&] { return elapsed() >= limit; });
    double length = INFINITY;
    while (true) {
        setup.solve(outOfTime);
        if (setup.haveExactSolutionPath()) {
            auto &path = setup.getSolutionPath();
            // RRT-Connect does not optimise: simplify and restart it, just until the target is met.
            const ob::PlannerTerminationCondition done([&] { return outOfTime() || path.length() <= target; });
            if (restarts && !done()) setup.getPathSimplifier()->simplify(path, done, false);
            length = std::min(length, path.length());
        }
        if (!restarts || length <= target || outOfTime()) break;
        setup.clear();
    }
    const double seconds = elapsed();
    ob::PlannerData data(information);
    planner->getPlannerData(data);
    std::cout << std::setprecision(17) << seconds << ' ' << length << ' ' << data.numVertices() << std::endl;
}

int main(int, char **arguments) {
    ompl::msg::setLogLevel(ompl::msg::LOG_NONE);
    ompl::RNG::setSeed(std::stoul(arguments[1]));
    Grid grid;
    for (std::string command; std::cin >> command;) {
        if (command == "plan") {
            plan(grid);
        } else {
            std::cin >> grid.width >> grid.height;
            grid.cells.resize(size_t(grid.width) * grid.height);
            std::cin.ignore().read(grid.cells.data(), grid.cells.size());
        }
    }
}
