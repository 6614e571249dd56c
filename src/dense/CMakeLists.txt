target_sources(foxgrid PRIVATE
  dense_operator.cpp
  dense_system.cpp
  fox.cpp
  fox_plan.cpp
  product_check.cpp
  redistribute.cpp)
