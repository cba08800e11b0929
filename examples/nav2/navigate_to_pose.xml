<!--
  For Nav2 Jazzy. Drives to a pose along mptplan's path, which is replanned every second.
  It recovers from failures as Nav2's stock tree does. After the global costmap is cleared,
  mptplan/discard_costmap makes the next plan wait for the rebuilt one.
-->
<root BTCPP_format="4" main_tree_to_execute="MptplanToPose">
  <BehaviorTree ID="MptplanToPose">
    <RecoveryNode number_of_retries="6">
      <PipelineSequence>
        <ControllerSelector selected_controller="{selected_controller}" default_controller="FollowPath"
                            topic_name="controller_selector"/>
        <RateController hz="1.0">
          <!-- If planning fails, clear the global costmap and plan once more. -->
          <RecoveryNode number_of_retries="1">
            <ComputePathToPose server_name="mptplan/compute_path_to_pose" server_timeout="200"
                               goal="{goal}" path="{path}"
                               error_code_id="{compute_path_error_code}"/>
            <Sequence>
              <WouldAPlannerRecoveryHelp error_code="{compute_path_error_code}"/>
              <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
              <ClearEntireCostmap service_name="mptplan/discard_costmap" server_timeout="200"/>
            </Sequence>
          </RecoveryNode>
        </RateController>
        <!-- If following fails, clear the local costmap and follow once more. -->
        <RecoveryNode number_of_retries="1">
          <FollowPath path="{path}" controller_id="{selected_controller}"
                      error_code_id="{follow_path_error_code}"/>
          <Sequence>
            <WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/>
            <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
          </Sequence>
        </RecoveryNode>
      </PipelineSequence>
      <!-- If that was not enough, try the next of four recoveries, and start again. -->
      <Sequence>
        <Fallback>
          <WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/>
          <WouldAPlannerRecoveryHelp error_code="{compute_path_error_code}"/>
        </Fallback>
        <ReactiveFallback>
          <GoalUpdated/>
          <RoundRobin>
            <Sequence>
              <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
              <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
              <ClearEntireCostmap service_name="mptplan/discard_costmap" server_timeout="200"/>
            </Sequence>
            <Spin spin_dist="1.57" error_code_id="{spin_error_code}"/>
            <Wait wait_duration="5.0"/>
            <BackUp backup_dist="0.30" backup_speed="0.15"
                    error_code_id="{backup_error_code}"/>
          </RoundRobin>
        </ReactiveFallback>
      </Sequence>
    </RecoveryNode>
  </BehaviorTree>
</root>
