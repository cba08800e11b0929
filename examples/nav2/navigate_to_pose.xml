<!-- Drives to a pose along mptplan's path, replanned twice a second. After a failure it recovers and retries. -->
<root BTCPP_format="4" main_tree_to_execute="NavigateWithMptplan">
  <BehaviorTree ID="NavigateWithMptplan">
    <RecoveryNode number_of_retries="4">
      <PipelineSequence>
        <RateController hz="2.0">
          <ComputePathToPose server_name="mptplan/compute_path_to_pose" goal="{goal}" path="{path}"
                             server_timeout="200" error_code_id="{compute_path_error_code}"/>
        </RateController>
        <FollowPath path="{path}" controller_id="FollowPath" error_code_id="{follow_path_error_code}"/>
      </PipelineSequence>
      <Sequence>
        <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
        <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
        <!-- mptplan sees the cleared costmap only once it has been published. -->
        <Wait wait_duration="2.0"/>
      </Sequence>
    </RecoveryNode>
  </BehaviorTree>
</root>
