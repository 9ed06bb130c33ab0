# MoveIt's settings that are the same for every cell. labhand.nodes.moveit.settings adds those of the cell.
planning_pipelines:
  pipeline_names: [ompl]
ompl:
  planning_plugins: [ompl_interface/OMPLPlanner]
  request_adapters:
    - default_planning_request_adapters/ResolveConstraintFrames
    - default_planning_request_adapters/ValidateWorkspaceBounds
    - default_planning_request_adapters/CheckStartStateBounds
    - default_planning_request_adapters/CheckStartStateCollision
  response_adapters:
    - default_planning_response_adapters/AddTimeOptimalParameterization
    - default_planning_response_adapters/ValidateSolution
  totg:
    # At the default of 0.1 rad, timing cuts a path's corners into what the search went round.
    path_tolerance: 0.001
    resample_dt: 0.05
  planner_configs:
    RRTConnect: {type: "geometric::RRTConnect", range: 0.6}
# MoveIt only plans. No plugin has this name, so every trajectory reaches the arm through labhand's checks.
moveit_controller_manager: none
labhand:
  plan_request_params: &request
    planning_pipeline: ompl
    planner_id: RRTConnect
    planning_time: 5.0
    planning_attempts: 1
    max_velocity_scaling_factor: 1.0
    max_acceleration_scaling_factor: 1.0
plan_request_params: *request
