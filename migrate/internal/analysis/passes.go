package analysis

// A Pass plans one kind of improvement. The units of a pass never edit the same node.
type Pass func(*Endpoints) []Unit

// Passes lists the improvements in their order. Those in one element can share a version of the program.
var Passes = [][]Pass{
	{planPayloads},
	{planFusions, planTableHandlers},
	{planTypeParameters, planDefaultCodecs, planHandlerSplits},
	{planTypedHandlers, planReplyDecodings},
	{planSpecializations, planErrorNames},
}
